// Pans and zooms a sheet within a frame: by dragging, pinching, Ctrl and the wheel, or keys.

const MARGIN = 28;
// Keeps the last stages clear of the buttons.
const FOOT = 16;
const LARGEST_FIT = 1.1;
const LARGEST = 2.5;
const STEP = 1.25;
const KEY_PAN = 60;
// Below this scale a stage shows less, in larger letters.
const FAR = 0.72;

export class Viewport {
  /**
   * @param {HTMLElement} frame
   * @param {HTMLElement} sheet
   */
  constructor(frame, sheet) {
    this.frame = frame;
    this.sheet = sheet;
    this.size = { width: 1, height: 1 };
    this.x = 0;
    this.y = 0;
    this.scale = 1;
    this.fitted = true;
    this.dragged = 0;
    /** @type {Map<number, {x: number, y: number}>} */
    this.pointers = new Map();

    new ResizeObserver(() => this.fitted && this.fit()).observe(frame);
    frame.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    frame.addEventListener("keydown", (event) => this.onKey(event));
    frame.addEventListener("focusin", (event) =>
      this.reveal(/** @type {Element} */ (event.target)),
    );
    frame.addEventListener("pointerdown", (event) => {
      this.dragged = 0;
      if (event.button === 0) this.pointers.set(event.pointerId, this.within(event));
    });
    addEventListener("pointermove", (event) => this.onMove(event));
    addEventListener("pointerup", (event) => this.pointers.delete(event.pointerId));
    addEventListener("pointercancel", (event) => this.pointers.delete(event.pointerId));
    // A drag that began on a stage does not select it.
    frame.addEventListener("click", (event) => {
      if (event.detail > 0 && this.dragged > 4) event.preventDefault();
    });
  }

  /** Takes the size of what is on the sheet. @param {{width: number, height: number}} size */
  resize(size) {
    this.size = size;
    const scale = Math.min(LARGEST_FIT, (this.frame.clientWidth - 2 * MARGIN) / size.width);
    this.frame.style.setProperty("--wanted-height", `${size.height * scale + 2 * MARGIN + FOOT}px`);
    if (this.fitted) this.fit();
  }

  fittingScale() {
    const across = (this.frame.clientWidth - 2 * MARGIN) / this.size.width;
    const down = (this.frame.clientHeight - 2 * MARGIN - FOOT) / this.size.height;
    return Math.max(0.02, Math.min(LARGEST_FIT, across, down));
  }

  fit() {
    this.scale = this.fittingScale();
    this.x = (this.frame.clientWidth - this.size.width * this.scale) / 2;
    this.y = (this.frame.clientHeight - FOOT - this.size.height * this.scale) / 2;
    this.show(true);
  }

  /** @param {boolean} fitted */
  show(fitted) {
    this.fitted = fitted;
    const [x, y] = [Math.round(this.x), Math.round(this.y)];
    this.sheet.style.transform = `translate(${x}px, ${y}px) scale(${this.scale})`;
    this.sheet.classList.toggle("far", this.scale < FAR);
    this.frame.classList.toggle("moved", !fitted);
  }

  /** Some of the sheet always stays in sight. @param {number} dx @param {number} dy */
  pan(dx, dy) {
    /** @type {(at: number, size: number, room: number) => number} */
    const held = (at, size, room) =>
      Math.min(Math.max(at, 2 * MARGIN - size * this.scale), room - 2 * MARGIN);
    this.x = held(this.x + dx, this.size.width, this.frame.clientWidth);
    this.y = held(this.y + dy, this.size.height, this.frame.clientHeight);
    this.show(false);
  }

  /** @param {number} steps Positive ones go nearer. */
  zoom(steps, about = { x: this.frame.clientWidth / 2, y: this.frame.clientHeight / 2 }) {
    const scale = Math.min(Math.max(this.scale * STEP ** steps, this.fittingScale() / 2), LARGEST);
    const growth = scale / this.scale - 1;
    this.scale = scale;
    this.pan((this.x - about.x) * growth, (this.y - about.y) * growth);
  }

  /** @param {Element} element */
  reveal(element) {
    if (this.fitted || !this.sheet.contains(element)) return;
    const [box, frame] = [element.getBoundingClientRect(), this.frame.getBoundingClientRect()];
    this.pan(
      Math.max(0, frame.left + MARGIN - box.left) || Math.min(0, frame.right - MARGIN - box.right),
      Math.max(0, frame.top + MARGIN - box.top) || Math.min(0, frame.bottom - MARGIN - box.bottom),
    );
  }

  /** @param {MouseEvent} event */
  within(event) {
    const frame = this.frame.getBoundingClientRect();
    return { x: event.clientX - frame.left, y: event.clientY - frame.top };
  }

  /** The wheel alone is left to scroll the page. @param {WheelEvent} event */
  onWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoom(Math.max(-1, Math.min(1, -event.deltaY / 25)), this.within(event));
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    const was = this.pointers.get(event.pointerId);
    if (!was) return;
    const now = this.within(event);
    const other = [...this.pointers.values()].find((pointer) => pointer !== was);
    this.pointers.set(event.pointerId, now);
    this.dragged += Math.hypot(now.x - was.x, now.y - was.y);
    if (other) {
      const span = (/** @type {typeof now} */ p) => Math.hypot(p.x - other.x, p.y - other.y) || 1;
      this.zoom(Math.log(span(now) / span(was)) / Math.log(STEP), other);
    } else if (this.dragged > 4) {
      this.pan(now.x - was.x, now.y - was.y);
    }
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    /** @type {Record<string, () => void>} */
    const actions = {
      "+": () => this.zoom(1),
      "=": () => this.zoom(1),
      "-": () => this.zoom(-1),
      0: () => this.fit(),
      ArrowLeft: () => this.pan(KEY_PAN, 0),
      ArrowRight: () => this.pan(-KEY_PAN, 0),
      ArrowUp: () => this.pan(0, KEY_PAN),
      ArrowDown: () => this.pan(0, -KEY_PAN),
    };
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }
}
