// Shows an answer of the API inside the form that asked for it.
document.addEventListener("api:done", ({ target: form, detail: answer }) => {
  for (const field of form.querySelectorAll("[data-shows]")) {
    field.textContent = answer[field.dataset.shows].toLocaleString();
    field.closest("[hidden]")?.removeAttribute("hidden");
  }
});

// A count that no longer fits the fields must not stand beside the button that opens the study.
document.addEventListener("input", ({ target }) => {
  if (target.type === "number") target.form.querySelector(".estimate")?.setAttribute("hidden", "");
});
