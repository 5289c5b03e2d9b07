import type { ComponentChildren, VNode } from "preact";
import { formatAmount } from "../../../../libs/domain/stellar/amount.ts";

/** Characters that draw nothing, or that reorder those around them. */
const INVISIBLE = /([\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2028\u2029])/u;

const codePointOf = (char: string): string =>
  `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** Text from outside. Preact escapes its markup, and what is invisible is shown by its code point. */
export const Text = ({ children, multiline }: { children: string; multiline?: boolean }): VNode => (
  <bdi>
    {children
      .split(INVISIBLE)
      .map((part, at) =>
        at % 2 === 0 || (multiline && part === "\n") ? part : <mark>{codePointOf(part)}</mark>,
      )}
  </bdi>
);

export const Json = ({ value }: { value: unknown }): VNode => (
  <pre>
    <Text multiline>{JSON.stringify(value, null, 2) ?? "null"}</Text>
  </pre>
);

export const Code = ({ children }: { children: string }): VNode => (
  <code>
    <Text>{children}</Text>
  </code>
);

/** Six characters at each end, since an address that copies four is cheap to make. */
export const Short = ({ children }: { children: string }): VNode => (
  <code class="short" title={children}>
    <Text>{`${children.slice(0, 6)}…${children.slice(-6)}`}</Text>
  </code>
);

/** Anyone can issue an asset called USDC, or XLM, so a code never appears without its issuer. */
export function Asset({ asset, whole }: { asset: string; whole?: boolean }): VNode {
  if (asset === "native") return <>XLM</>;
  const [code = "", issuer = ""] = asset.split(":");
  return (
    <>
      <Text>{code}</Text>{" "}
      <span class="issuer">by {whole ? <Code>{issuer}</Code> : <Short>{issuer}</Short>}</span>
    </>
  );
}

export const count = (value: number | bigint): string => value.toLocaleString("en");

/** Exact, less the trailing zeros after the second decimal. */
export const decimal = (amount: string): string =>
  amount.replace(/\d+/, (whole) => count(BigInt(whole))).replace(/(\.\d\d\d*?)0*$/, "$1");

export const lumens = (stroops: string | null): string | null =>
  stroops && `${decimal(formatAmount(BigInt(stroops)))} XLM`;

export const words = (name: string): string => name.toLowerCase().replace(/[_.]/g, " ");

export const Time = ({ at }: { at: string }): VNode => (
  <time datetime={at}>{at.slice(0, 19).replace("T", " ")}</time>
);

export type Tone = "good" | "warn" | "bad" | "plain";

export const Badge = ({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode => (
  <span class={`badge ${tone}`}>{children}</span>
);
