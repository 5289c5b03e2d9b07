import type { ComponentChildren, VNode } from "preact";
import { useVisit } from "../screen.ts";
import { RefusalText } from "./forms.tsx";

const SECTIONS = {
  "/": "Overview",
  "/deposits": "Deposits",
  "/quarantine": "Quarantine",
  "/endpoints": "Endpoints",
  "/dead-letters": "Dead letters",
  "/streams": "Streams",
  "/contracts": "Contracts",
  "/export": "Export",
};

function Header(): VNode {
  const { operator, path, query } = useVisit();
  const section = `/${path.split("/")[1]}`;
  return (
    <header class="top">
      <a class="brand" href="/">
        <img src="/icon.svg" alt="" width="22" height="22" />
        Landfall
      </a>
      {operator && (
        <>
          <search>
            <form action="/deposits">
              <input
                type="search"
                name="q"
                value={query.q}
                maxLength={300}
                aria-label="Search deposits"
                placeholder="Hash, address, memo, customer, TOID or amount"
                autocomplete="off"
              />
              <button type="submit" class="quiet">
                Search
              </button>
            </form>
          </search>
          <p class="who">
            {operator.actor.replace(/^token:/, "")} · {operator.role}
          </p>
          <nav aria-label="Sections">
            {Object.entries(SECTIONS).map(([href, label]) => (
              <a href={href} aria-current={href === section ? "page" : undefined}>
                {label}
              </a>
            ))}
          </nav>
        </>
      )}
    </header>
  );
}

export function Layout({ title, children }: { title: string; children: ComponentChildren }): VNode {
  const { done, refused } = useVisit();
  return (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`${title} · Landfall`}</title>
        <link rel="stylesheet" href="/console.css" />
        <link rel="icon" href="/icon.svg" />
      </head>
      <body>
        <a class="skip" href="#main">
          Skip to content
        </a>
        <Header />
        <main id="main">
          <h1>{title}</h1>
          {done && (
            <p class="notice good" role="status">
              {done}
            </p>
          )}
          {/* Said here as well, since the form is gone if someone else has acted meanwhile. */}
          {refused && (
            <p class="notice bad" role="alert">
              That did not go through. <RefusalText refusal={refused.refusal} />
            </p>
          )}
          {children}
        </main>
      </body>
    </html>
  );
}

export const Card = ({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): VNode => (
  <section class="card" aria-label={title}>
    <header>
      <h2>{title}</h2>
      {aside}
    </header>
    {children}
  </section>
);

/** Names and values. Those without a value are left out. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }): VNode => (
  <dl class="facts">
    {Object.entries(of)
      .filter(([, value]) => value || value === 0)
      .map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
  </dl>
);

/** Headline numbers. */
export const Figures = ({ of }: { of: Record<string, ComponentChildren> }): VNode => (
  <dl class="figures">
    {Object.entries(of).map(([name, value]) => (
      <div>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);
