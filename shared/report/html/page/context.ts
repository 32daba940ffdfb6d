import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { PageData } from '../data.js';
import type { Filter, View } from '../select/view.js';

export interface Page {
  data: PageData;
  view: View;
  /** `field` is the one being typed in. */
  go(view: View, field?: Filter): void;
  /** On paper, nothing is paged or folded away. */
  isPrinting: boolean;
  hasAccounts: boolean;
}

export const PageContext = createContext<Page | undefined>(undefined);

export function usePage(): Page {
  return useContext(PageContext) as Page;
}
