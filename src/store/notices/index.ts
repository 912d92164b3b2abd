export type { NoticeOptions } from "./receivers.js";
export { receiversOf } from "./receivers.js";
export { type SentNotices, sendNotices } from "./send.js";
