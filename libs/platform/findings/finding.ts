export interface Finding {
  kind: string;
  /** Whether deposits or trades may be going unrecorded. The rest need a person, but stop nothing. */
  degrades: boolean;
  subject: string | null;
  message: string;
}
