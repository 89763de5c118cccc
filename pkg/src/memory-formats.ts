// PyTorch's memory formats, each the string that a `memoryFormat` keyword takes.

export const preserveFormat = "preserve_format";
export const contiguousFormat = "contiguous_format";
export const channelsLast = "channels_last";
export const channelsLast3d = "channels_last_3d";
