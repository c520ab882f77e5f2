// A count that no longer fits the fields must not stand beside the button that opens the study.
document.addEventListener("input", ({ target }) => {
  if (target.type === "number") target.form.querySelector(".outcome").hidden = true;
});
