/** The path and type of each value in a JSON document, such as `scan.findings[].id: string`. */
export function fieldsOf(path: string, value: unknown): string[] {
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((item) => fieldsOf(`${path}[]`, item))];
  if (value === null || typeof value !== 'object') {
    return [`${path}: ${path.endsWith('.schemaVersion') || value === null ? value : typeof value}`];
  }
  return Object.entries(value).flatMap(([key, item]) => fieldsOf(`${path}.${key}`, item));
}
