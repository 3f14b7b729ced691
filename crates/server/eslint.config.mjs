// The rules for assets/*.js. The browser's names are listed, so that a misspelled one is found.

const browser = `AbortController cancelAnimationFrame clearTimeout document DOMParser Element fetch
  FormData history location performance requestAnimationFrame setTimeout URL URLSearchParams window`;

const rules = `eqeqeq no-const-assign no-dupe-keys no-eval no-fallthrough no-implied-eval
  no-new-func no-redeclare no-self-assign no-undef no-unreachable no-unused-vars no-var prefer-const`;

const each = (names, value) => Object.fromEntries(names.split(/\s+/).map((name) => [name, value]));

export default [
  {
    languageOptions: { globals: each(browser, "readonly") },
    rules: {
      ...each(rules, "error"),
      // Text from agents must never be parsed as markup.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
