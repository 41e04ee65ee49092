/** Libraries are known by their objects' shape, so that hookonce need load none. */
export function hasMethods<Shape>(
  value: object,
  ...names: (keyof Shape & string)[]
): value is Shape & object {
  return names.every((name) => typeof (value as Record<string, unknown>)[name] === "function");
}
