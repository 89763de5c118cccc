import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["target", "pkg/dist", "pkg/generated", "benches/peers/dist"]),
  {
    files: ["**/*.{js,mjs,ts}"],
    extends: [js.configs.recommended, typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      // tsc checks the JavaScript too, and knows each environment's globals.
      "no-undef": "off",
      // It cannot see `Module` behind a built-in module's base, which is an intersection.
      // tsc can, by its private fields.
      "@typescript-eslint/no-unsafe-class-instance-assignment": "off",
      "no-eval": "error",
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
  { files: ["benches/peers/**/*.js"], extends: [typescript.configs.disableTypeChecked] },
);
