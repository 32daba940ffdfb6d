import { suggest as pinned, type Suggest } from '../../shared/model/suggestion.js';

/** For a run's context in a test that is not about pins. */
export const suggest: Suggest = (words) => pinned(words, {});
