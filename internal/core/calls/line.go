package calls

// Kept returns the ids of the calls that others keep in line. One that is about to start is not among them.
func (t *Table) Kept() map[string]bool {
	ids := map[string]bool{}
	for _, c := range t.calls {
		if c.State == InLine && c.claimed {
			ids[c.ID] = true
		}
	}
	for _, c := range t.Ready(func(Call) bool { return true }) {
		delete(ids, c.ID)
	}
	return ids
}
