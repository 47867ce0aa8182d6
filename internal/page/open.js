// Runs in the page's own world, and only in a browser with windows. It hands the page script the new tabs that
// no event announces, to be opened in the background. A popup that needs its opener is left alone.
(() => {
  const [dispatch, Custom, parse, apply] = [dispatchEvent.bind(window), CustomEvent, URL.parse, Reflect.apply];
  const signIn = /\b(o?auth\w*|log-?in|sign-?in|sso|connect|consent|callback|checkout|pay\w*)\b/i;

  /** Returns whether the tab was taken over. @param {string} address @param {string} features */
  function handOver(address, features) {
    const url = address && parse(address, document.baseURI);
    const detail = url && `${features.replace(/\s/g, "")}\n${url.href}`;
    return !!detail && !dispatch(new Custom("tabmux-open", { detail, cancelable: true }));
  }

  window.open = new Proxy(window.open, {
    apply(open, self, args) {
      const [address, name, features] = [0, 1, 2].map((i) => String(args[i] ?? ""));
      const severed = /\bno(opener|referrer)\b/i.test(features);
      const plain = severed
        ? !/^_(self|top|parent)$/i.test(name)
        : !features && /^(_blank)?$/i.test(name) && !signIn.test(address);
      if (!plain || !handOver(address, features)) return apply(open, self, args);
      // Pages take null for a blocked popup.
      return severed ? null : { closed: false, opener: null, focus() {}, blur() {}, close() {}, postMessage() {} };
    },
  });

  // The click on a link that is in no document reaches no listener of ours.
  HTMLElement.prototype.click = new Proxy(HTMLElement.prototype.click, {
    apply(click, link, args) {
      const loose = link?.isConnected === false && link.matches("a[target=_blank]:not([download],[rel~=opener])");
      if (!loose || !handOver(link.href, link.rel)) apply(click, link, args);
    },
  });
})();
