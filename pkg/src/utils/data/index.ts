// `torch.utils.data`.

export { type Collated, defaultCollate } from "./collate.js";
export { type Dataset, randomSplit, Subset, TensorDataset } from "./datasets.js";
export { DataLoader, type DataLoaderOptions } from "./loader.js";
