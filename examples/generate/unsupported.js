// How every family refuses a model's configuration.

/** @param {string} feature as `config.json` names it */
export const unsupported = (feature) => new Error(`the model uses "${feature}", which this example lacks`);
