// Between JavaScript's names and the keys of PyTorch's saved state.

/** `weightIhL0` as `weight_ih_l0`. */
export function snakeCase(name: string): string {
  return name.replace(/(?<!^)[A-Z]/g, "_$&").toLowerCase();
}

/** `weight_decay` as `weightDecay`. */
export function camelCase(key: string): string {
  return key.replace(/_(.)/g, (_, next: string) => next.toUpperCase());
}
