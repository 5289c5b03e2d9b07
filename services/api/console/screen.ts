import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Context, Operator } from "../../../libs/operations/context.ts";
import type { Role } from "../../../libs/platform/access/roles.ts";
import type { PageQuery } from "../../../libs/platform/input/paging.ts";
import type { Refusal } from "../../../libs/platform/input/refusal.ts";

const PAGE_SIZE = 50;

/** A path's parameters, a query or a form, less what was left blank. */
export type Fields = Record<string, string | undefined>;

/** Something that a form does. It is posted to its name, under the path of its screen. */
export interface Act {
  name: string;
  role: Role;
  /** What the page says afterwards. */
  done: string;
  perform(operator: Operator, fields: Fields, params: Fields): Promise<unknown>;
}

export interface Refused {
  form: string;
  typed: Fields;
  refusal: Refusal;
}

export interface Page {
  title: string;
  body: ComponentChildren;
  refused?: Refused;
}

export interface Screen {
  path: string;
  acts?: Act[];
  load(context: Context, query: Fields, params: Fields): Promise<Page>;
}

/** What every part of a page may need to know of the request. */
export interface Visit {
  operator?: Operator;
  path: string;
  query: Fields;
  done?: string;
  refused?: Refused;
}

export const CurrentVisit = createContext<Visit>({ path: "/", query: {} });

export const useVisit = (): Visit => useContext(CurrentVisit);

export const pageAt = ({ cursor }: Fields): PageQuery => ({ limit: PAGE_SIZE, cursor });

export function linkTo(path: string, query: Fields): string {
  const search = new URLSearchParams(
    Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined),
  );
  return search.size > 0 ? `${path}?${search}` : path;
}
