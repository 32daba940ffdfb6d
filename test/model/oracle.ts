// Judges the promises of docs/on-request.md and docs/operating.md. It knows the sandbox's state, the clock, and what
// commands said. It reads no stored document, and shares no code with the engine.
import { authenticate } from '../../sandbox/kubernetes/authenticate.js';
import { isAllowed } from '../../sandbox/kubernetes/authorize.js';
import type { Account } from '../../sandbox/sandbox.js';
import { VPN } from '../safety/document.js';
import { CLUSTERS, OFFERS, type Offer, STANDING } from './account.js';

/** A command reads the clock at some moment of its own, so this close to an end neither side is promised. */
const MARGIN_MS = 2000;
const ANYTHING = { verb: '*', apiGroup: '*', resource: '*' };
const LENDABLE = Object.values(OFFERS).flatMap(({ gives }) => gives);

/** One line for each entry, policy and rule: `PLACE HOLDER` or `PLACE HOLDER WHAT`. */
export function factsIn(account: Account): string[] {
  const entries = CLUSTERS.flatMap((cluster) =>
    [...account.cluster(cluster).entries].flatMap(([arn, { policies }]) => {
      const holder = `${cluster} ${arn.split('/').at(-1)}`;
      return [holder, ...[...policies.keys()].map((one) => `${holder} ${/AmazonEKS(\w+)Policy/.exec(one)[1]}`)];
    }),
  );
  const { rules } = account.endpoint(VPN);
  return [...entries, ...rules.map((rule) => `vpn ${rule.accessGroupId} ${rule.targetNetworkCidr}`)];
}

export const placeOf = (fact: string) => fact.split(' ')[0];
export const holderOf = (fact: string) => fact.split(' ')[1];

/** Those whom the cluster itself would let in, and let do anything. */
function adminsOf(account: Account, name: string): string[] {
  const cluster = account.cluster(name);
  return [...account.principals.values()].flatMap(({ name: role }) => {
    account.callers.set(`person-${role}`, account.arn('sts', '', `assumed-role/${role}/person`));
    const user = authenticate(account, cluster, `person-${role}`);
    return user && isAllowed(cluster.kubernetes, user, ANYTHING) ? [role] : [];
  });
}

interface Loan {
  offer: Offer;
  name: string;
  gives: string[];
  until: number;
  /** False once it may have ended early, or if it may never have begun, as after a kill. Its end is still promised. */
  isCertain: boolean;
  isRevoked?: boolean;
  /** The published state no longer has it on request. */
  isDropped?: boolean;
}

export function createOracle(account: Account) {
  /** Until they have ended and their access has been seen to be gone. */
  let loans: Loan[] = [];
  const snoozes = new Map<string, number>();
  let before = look();

  const isLive = (loan: Loan) => loan.isCertain && Date.now() < loan.until - MARGIN_MS;
  const hasEnded = (loan: Loan) => loan.isRevoked || loan.isDropped || Date.now() > loan.until + MARGIN_MS;
  const lentBy = (some: Loan[]) => some.flatMap(({ gives }) => gives);
  const mayBeLent = () => lentBy(loans.filter((loan) => !hasEnded(loan)));
  const isSnoozed = (name: string) => Date.now() < (snoozes.get(name) ?? 0) - MARGIN_MS;
  const present = (facts: string[]) => factsIn(account).filter((fact) => facts.includes(fact));

  function look() {
    return { facts: factsIn(account), admins: CLUSTERS.map((cluster) => adminsOf(account, cluster)) };
  }

  /** Why nothing may remove this now, if there is a reason. A snooze does not put off the end of a loan. */
  function protectionOf(fact: string): string | undefined {
    if (lentBy(loans.filter(isLive)).includes(fact)) return 'on loan';
    if (STANDING.includes(fact)) return 'declared';
    return isSnoozed(holderOf(fact)) && !lentBy(loans).includes(fact) ? 'snoozed' : undefined;
  }

  return {
    present,
    protectionOf,
    /** The access of ended loans that is still there, and that no other loan may cover. */
    overdue: () => present(lentBy(loans.filter(hasEnded))).filter((fact) => !mayBeLent().includes(fact)),
    /** The access of loans that have ended only because the published state no longer has them on request. */
    dropped: () => lentBy(loans.filter((loan) => loan.isDropped && !hasEnded({ ...loan, isDropped: false }))),
    /** Whether the loans that are live include one to this name. */
    lendsTo: (name: string) => loans.some((loan) => loan.name === name && isLive(loan)),

    /** Call it before a `grant`, and then say what came of it. */
    asking(offer: Offer, ms: number) {
      const loan: Loan = { offer, ...OFFERS[offer], until: Date.now() + ms, isCertain: false };
      loans.push(loan);
      return {
        granted: () => void Object.assign(loan, { isCertain: true }),
        refused: () => void loans.splice(loans.indexOf(loan), 1),
      };
    },
    /** Call it before a `revoke NAME`, and call the result if that said that the loans have ended. */
    revoking(name: string) {
      const named = loans.filter((loan) => loan.name === name);
      for (const loan of named) loan.isCertain = false;
      return () => {
        for (const loan of named) loan.isRevoked = true;
      };
    },
    /** A loan that is put back on request may or may not go on, as some run may have seen that it had ended. */
    published(isOnRequest: (name: string) => boolean) {
      for (const loan of loans) {
        loan.isDropped = !isOnRequest(loan.name);
        if (loan.isDropped) loan.isCertain = false;
      }
    },
    snoozed: (name: string, until: number) => void snoozes.set(name, until),

    /** Call it before each step, so that what people did by hand is not held against the product. */
    catchUp() {
      before = look();
      const isLeft = (fact: string) => before.facts.includes(fact) && !mayBeLent().includes(fact);
      loans = loans.filter((loan) => !hasEnded(loan) || loan.gives.some(isLeft));
    },

    /** Call it after each write to EKS or EC2. Gives the promises that the write broke, and what it removed. */
    judgeWrite() {
      const [was, is] = [before, look()];
      before = is;
      const removed = was.facts.filter((fact) => !is.facts.includes(fact));
      const added = is.facts.filter((fact) => !was.facts.includes(fact));
      // An admin who holds something on loan does not count, since that is going to go.
      const hasAdmin = ({ facts, admins }, index: number) => {
        const lent = lentBy(loans).filter((fact) => facts.includes(fact) && placeOf(fact) === CLUSTERS[index]);
        return admins[index].some((name) => !lent.map(holderOf).includes(name));
      };
      const isUnasked = (fact: string) => LENDABLE.includes(fact) && !mayBeLent().includes(fact);
      const broken = [
        ...removed.filter(protectionOf).map((fact) => `removed what is ${protectionOf(fact)}: ${fact}`),
        ...added.filter(isUnasked).map((fact) => `gave what is not on loan: ${fact}`),
        ...CLUSTERS.filter((_, index) => hasAdmin(was, index) && !hasAdmin(is, index)).map(
          (cluster) => `left ${cluster} without a working admin`,
        ),
      ];
      return { broken, removed };
    },
  };
}
