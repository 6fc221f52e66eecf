package tui

// window is the part in view of a box whose rows may not fit.
type window struct{ top, page int }

// scroll reports whether the key is one that scrolls.
func (w *window) scroll(key string) bool {
	switch key {
	case "pgup":
		w.top -= w.page
	case "pgdown":
		w.top += w.page
	default:
		return false
	}
	return true
}

// resize shows as many of total rows as there is room for, and at least one.
func (w *window) resize(room, total int) { w.page = min(max(room, 1), total) }

// clamp keeps the window within total rows, and returns how many are below it.
func (w *window) clamp(total int) (below int) {
	w.top = max(min(w.top, total-w.page), 0)
	return total - w.top - w.page
}
