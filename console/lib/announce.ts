/** Has a screen reader say this when it is next idle. */
export function announce(text: string): void {
  const line = document.createElement("p");
  line.textContent = text;
  document.getElementById("announcer")?.append(line);
  setTimeout(() => line.remove(), 10_000);
}
