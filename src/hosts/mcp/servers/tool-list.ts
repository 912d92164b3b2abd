import { messageOf } from "../../../core/index.js";
import type { ListedTool } from "../protocol/index.js";
import type { Upstream } from "./upstream.js";

/** Some servers announce a change after every list, so lists that nobody waits for are this far apart. */
const GAP_MS = 1_000;
const RETRY_MS = 10_000;

/** One server's tools, kept up to date. */
export class ToolList {
  readonly upstream: Upstream;
  /** Empty while the server cannot list them, since their definitions may have changed. */
  tools: readonly ListedTool[] = [];
  /** Why the last list failed. */
  failure: string | undefined;
  onChange: (() => void) | undefined;

  /** How often the tools may have changed, and how many of those times the last list covers. */
  #changes = 1;
  #covered = 0;
  #listing: Promise<void> | undefined;
  #listedAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(upstream: Upstream) {
    this.upstream = upstream;
  }

  /** Notes that the tools may have changed, and lists them soon. */
  expire(): void {
    this.#changes += 1;
    const waitMs = this.#listedAt + (this.failure ? RETRY_MS : GAP_MS) - Date.now();
    this.#timer ??= setTimeout(
      () => {
        this.#timer = undefined;
        void this.update();
      },
      Math.max(0, waitMs),
    ).unref();
  }

  /** Settles once a list has ended that began after the last change known now. */
  async update(): Promise<void> {
    const wanted = this.#changes;
    while (this.#covered < wanted && !this.upstream.death) {
      this.#listing ??= this.#list().finally(() => {
        this.#listing = undefined;
      });
      await this.#listing;
    }
  }

  async #list(): Promise<void> {
    const changes = this.#changes;
    const before = JSON.stringify([this.tools, this.failure]);
    this.#listedAt = Date.now();
    try {
      this.tools = await this.upstream.tools();
      this.failure = undefined;
    } catch (error) {
      if (this.upstream.death) return;
      this.tools = [];
      this.failure = `Cannot list the tools of ${this.upstream.label}: ${messageOf(error)}`;
      this.expire();
    }
    this.#covered = changes;
    if (JSON.stringify([this.tools, this.failure]) !== before) this.onChange?.();
  }
}
