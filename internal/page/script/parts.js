/** The calls that the script's later parts have added. @type {Record<string, Function>} */
export const added = {};
