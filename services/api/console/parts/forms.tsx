import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useId } from "preact/hooks";
import { mayAct } from "../../../../libs/platform/access/roles.ts";
import type { Refusal } from "../../../../libs/platform/input/refusal.ts";
import { type Act, type Fields, linkTo, type Refused, useVisit } from "../screen.ts";
import { Text, words } from "./values.tsx";

/** What a field is called, where that is not its name in the API. */
const LABELS: Fields = {
  customer_ref: "Customer reference",
  confirm_possibly_settled: "The confirmation",
  since: "From",
  until: "Before",
};

const labelOf = (name: string): string =>
  LABELS[name] ?? words(name).replace(/^./, (first) => first.toUpperCase());

const RefusedHere = createContext<Refused | undefined>(undefined);

export const RefusalText = ({ refusal: { errors, message } }: { refusal: Refusal }): VNode => (
  <Text multiline>
    {errors.map((error) => `${labelOf(error.field)} ${error.message}.`).join(" ") || message}
  </Text>
);

export function useMay(act: Act): boolean {
  const { operator } = useVisit();
  return operator !== undefined && mayAct(operator.role, act.role);
}

interface ControlsProps {
  form: string;
  /** What the form is about, where a page has one for each row. It is posted as `id`. */
  subject?: string;
  submit: string;
  look?: "quiet" | "danger";
  children?: ComponentChildren;
}

/** The inside of a form, with the refusal of its last submission and what was typed then. */
export function Controls({ form, subject, submit, look, children }: ControlsProps): VNode {
  const { refused: latest } = useVisit();
  const refused = latest?.form === form && latest.typed.id === subject ? latest : undefined;
  return (
    <RefusedHere.Provider value={refused}>
      {refused && (
        // Without a script, autofocus is what brings a reader back to the form.
        <p class="refusal" tabIndex={-1} autofocus>
          <RefusalText refusal={refused.refusal} />
        </p>
      )}
      {subject && <input type="hidden" name="id" value={subject} />}
      {children}
      <button type="submit" class={look}>
        {submit}
      </button>
    </RefusedHere.Provider>
  );
}

/** Nothing, for a role that may not do the act. */
export function Form({ act, ...controls }: { act: Act } & Omit<ControlsProps, "form">): VNode | null {
  const { path, query } = useVisit();
  if (!useMay(act)) return null;
  return (
    <form method="post" action={linkTo(`${path}/${act.name}`, query)} aria-label={controls.submit}>
      <Controls form={act.name} {...controls} />
    </form>
  );
}

interface FieldProps {
  name: string;
  value?: string | null;
  required?: boolean;
  type?: "date";
  options?: readonly string[];
}

export function Field({ name, value, required, type, options }: FieldProps): VNode {
  const refused = useContext(RefusedHere);
  const id = useId();
  const shown = (refused ? refused.typed[name] : value) ?? undefined;
  const shared = {
    id,
    name,
    required,
    "aria-invalid": refused?.refusal.errors.some(({ field }) => field === name),
  };
  return (
    <div class="field">
      <label for={id}>
        {labelOf(name)} {!required && <span class="muted">(optional)</span>}
      </label>
      {options ? (
        <select {...shared}>
          {options.map((option) => (
            <option selected={option === shown}>{option}</option>
          ))}
        </select>
      ) : (
        <input {...shared} type={type as "date"} value={shown} autocomplete="off" />
      )}
    </div>
  );
}

/** A box that must be ticked for the form to be sent. */
export function Confirmation({
  name,
  value,
  children,
}: {
  name: string;
  value: string;
  children: ComponentChildren;
}): VNode {
  const refused = useContext(RefusedHere);
  return (
    <label class="confirmation">
      <input type="checkbox" name={name} value={value} checked={refused?.typed[name] === value} required />
      <span>{children}</span>
    </label>
  );
}
