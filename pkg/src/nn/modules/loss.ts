// Losses and distances. Give a loss its `reduction`, which is `"mean"` by default, as a keyword.

import * as F from "../../../generated/functional.js";
import { flag, integer, maybeTensor, nothing, oneOf, probability, real } from "../../signature.js";
import { thin } from "../layer.js";

// PyTorch's two deprecated arguments only hold their places.
const SIZE_AVERAGE = ["sizeAverage", nothing, null] as const;
const REDUCE = ["reduce", nothing, null] as const;
const REDUCTION = ["reduction", oneOf("none", "mean", "sum"), "mean"] as const;
const REDUCED = [SIZE_AVERAGE, REDUCE, REDUCTION] as const;
const WEIGHT = ["weight", maybeTensor, null] as const;
const CLASSES = [WEIGHT, SIZE_AVERAGE, ["ignoreIndex", integer, -100], REDUCE, REDUCTION] as const;

const PAIR = ["input", "target"] as const;
const COMPARED = ["input1", "input2", "target"] as const;

/** The absolute error. */
export class L1Loss extends thin(F.l1Loss, REDUCED, PAIR) {}
/** The squared error. */
export class MSELoss extends thin(F.mseLoss, REDUCED, PAIR) {}
/** `SmoothL1Loss({ beta = 1 })`: the squared error below `beta`, and the absolute error above. */
export class SmoothL1Loss extends thin(F.smoothL1Loss, [...REDUCED, ["beta", real, 1]], PAIR) {}
/** `HuberLoss({ delta = 1 })`: the squared error below `delta`, and `delta` times the absolute error above. */
export class HuberLoss extends thin(F.huberLoss, [REDUCTION, ["delta", real, 1]], PAIR) {}

/** `CrossEntropyLoss({ weight, ignoreIndex = -100, labelSmoothing = 0 })`: of logits, and classes or probabilities. */
export class CrossEntropyLoss extends thin(F.crossEntropy, [...CLASSES, ["labelSmoothing", probability, 0]], PAIR) {}
/** `NLLLoss({ weight, ignoreIndex = -100 })`: the negative log-likelihood, of log-probabilities and classes. */
export class NLLLoss extends thin(F.nllLoss, CLASSES, PAIR) {}
/** `BCELoss({ weight })`: the binary cross-entropy of probabilities. */
export class BCELoss extends thin(F.binaryCrossEntropy, [WEIGHT, ...REDUCED], PAIR) {}
/** `BCEWithLogitsLoss({ weight, posWeight })`: the binary cross-entropy of logits. */
export class BCEWithLogitsLoss extends thin(
  F.binaryCrossEntropyWithLogits,
  [WEIGHT, ...REDUCED, ["posWeight", maybeTensor, null]],
  PAIR,
) {}
/** `KLDivLoss({ logTarget = false })`: of log-probabilities from a target. It can also reduce by `"batchmean"`. */
export class KLDivLoss extends thin(
  F.klDiv,
  [SIZE_AVERAGE, REDUCE, ["reduction", oneOf("none", "mean", "sum", "batchmean"), "mean"], ["logTarget", flag, false]],
  PAIR,
) {}
/** `PoissonNLLLoss({ logInput = true, full = false, eps = 1e-8 })`: the negative log-likelihood of counts. */
export class PoissonNLLLoss extends thin(
  F.poissonNllLoss,
  [["logInput", flag, true], ["full", flag, false], SIZE_AVERAGE, ["eps", real, 1e-8], REDUCE, REDUCTION],
  PAIR,
) {}
/** `GaussianNLLLoss({ full = false, eps = 1e-6 })`: the negative log-likelihood under a mean and a variance. */
export class GaussianNLLLoss extends thin(
  F.gaussianNllLoss,
  [["full", flag, false], ["eps", real, 1e-6], REDUCTION],
  ["input", "target", "var"],
) {}

/** The logistic loss, for targets of 1 or -1. */
export class SoftMarginLoss extends thin(F.softMarginLoss, REDUCED, PAIR) {}
/** `MultiLabelSoftMarginLoss({ weight })`: the binary cross-entropy of logits, averaged over the classes. */
export class MultiLabelSoftMarginLoss extends thin(F.multilabelSoftMarginLoss, [WEIGHT, ...REDUCED], PAIR) {}
/** `HingeEmbeddingLoss(margin = 1)`: a distance where the target is 1, and how far it is short of `margin` where -1. */
export class HingeEmbeddingLoss extends thin(F.hingeEmbeddingLoss, [["margin", real, 1], ...REDUCED], PAIR) {}
/** `MarginRankingLoss(margin = 0)`: how far the input that the target ranks higher is from leading by `margin`. */
export class MarginRankingLoss extends thin(F.marginRankingLoss, [["margin", real, 0], ...REDUCED], COMPARED) {}
/** `CosineEmbeddingLoss(margin = 0)`: the cosine distance where the target is 1, and the excess similarity where -1. */
export class CosineEmbeddingLoss extends thin(F.cosineEmbeddingLoss, [["margin", real, 0], ...REDUCED], COMPARED) {}
/** `TripletMarginLoss(margin = 1, p = 2, eps = 1e-6, swap = false)`: wants the positive nearer than the negative. */
export class TripletMarginLoss extends thin(
  F.tripletMarginLoss,
  [["margin", real, 1], ["p", real, 2], ["eps", real, 1e-6], ["swap", flag, false], ...REDUCED],
  ["anchor", "positive", "negative"],
) {}

/** `CosineSimilarity(dim = 1, eps = 1e-8)`: the cosine of the angle between vectors along `dim`. */
export class CosineSimilarity extends thin(
  F.cosineSimilarity,
  [
    ["dim", integer, 1],
    ["eps", real, 1e-8],
  ],
  ["x1", "x2"],
) {}
/** `PairwiseDistance(p = 2, eps = 1e-6, keepdim = false)`: the distance between vectors along the last dimension. */
export class PairwiseDistance extends thin(
  F.pairwiseDistance,
  [
    ["p", real, 2],
    ["eps", real, 1e-6],
    ["keepdim", flag, false],
  ],
  ["x1", "x2"],
) {}
