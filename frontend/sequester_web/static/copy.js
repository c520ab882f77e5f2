// A button with `data-copy` copies the field before it.
document.addEventListener("click", async ({ target: button }) => {
  if (!button.matches("[data-copy]")) return;
  const field = button.previousElementSibling;
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Press Ctrl+C"; // plain HTTP has no clipboard
  }
  setTimeout(() => (button.textContent = "Copy"), 3000);
});
