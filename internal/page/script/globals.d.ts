/** The page script's entry points. The page's own world cannot see them. */
declare var tabmux: object;
/** The binding through which the page script reaches the daemon. */
declare var tabmuxTell: ((message: string) => void) | undefined;
/** The Navigation API, which TypeScript's own types lack. */
declare var navigation: EventTarget | undefined;
