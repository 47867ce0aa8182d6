// Runs in the page's own world, and only in a browser with windows. A window.open() that just wants a new tab
// is handed to the page script, which has it opened in the background. One that needs its opener is left alone.
(() => {
  const [dispatch, Custom, parse, apply] = [dispatchEvent.bind(window), CustomEvent, URL.parse, Reflect.apply];
  const signIn = /\b(o?auth\w*|log-?in|sign-?in|sso|connect|consent|callback|checkout|pay\w*)\b/i;
  window.open = new Proxy(window.open, {
    apply(open, self, args) {
      const [address, name, features] = [0, 1, 2].map((i) => String(args[i] ?? ""));
      const severed = /\bno(opener|referrer)\b/i.test(features);
      const plain = severed
        ? !/^_(self|top|parent)$/i.test(name)
        : !features && /^(_blank)?$/i.test(name) && !signIn.test(address);
      const url = address && plain && parse(address, document.baseURI);
      const detail = url && `${features.replace(/\s/g, "")}\n${url.href}`;
      if (!detail || dispatch(new Custom("tabmux-open", { detail, cancelable: true }))) return apply(open, self, args);
      // Pages take null for a blocked popup.
      return severed ? null : { closed: false, opener: null, focus() {}, blur() {}, close() {}, postMessage() {} };
    },
  });
})();
