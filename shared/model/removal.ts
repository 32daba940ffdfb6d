/** The step that ends a path. As in a finding's fix, `edit` says what to do once `command` has run, or in its place. */
export interface Removal {
  /** The same for all the paths that the step ends, in every read and account. */
  key: string;
  summary: string;
  command?: string;
  edit?: string;
  /** In place of both, where no command is safe yet: what to do before. */
  first?: string;
  /** What else it takes, or what would undo it. */
  note?: string;
  /** The items of the desired state that declare it, as `access.yaml:12`. */
  declaredAt?: string[];
  /** The further steps that the same path needs, as for someone who is in two groups. */
  also?: Removal[];
  /** How many further steps `also` leaves out. */
  more?: number;
}

export const describeDeclared = ({ declaredAt }: Removal) =>
  declaredAt && `Declared at ${declaredAt.join(' and ')}. Take it out there first, or a repair may put it back.`;
