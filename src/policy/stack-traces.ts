/** Switches stack traces off, since one is most of an error's time and memory. Gives the way to switch them back. */
export function suspendStackTraces(): () => void {
  const { stackTraceLimit } = Error;
  // Unlike an assignment, this does not throw where the built-in objects are frozen.
  Reflect.set(Error, "stackTraceLimit", 0);
  return () => Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
}
