package midturn

import (
	"slices"
)

// lineage yields the session's parts, and then those of each session above it. It needs no lock.
func (p *parts) lineage(yield func(*parts) bool) {
	if yield(p) && p.ward != nil {
		p.ward.parent.lineage(yield)
	}
}

func (p *parts) root() *parts {
	if p.ward == nil {
		return p
	}
	return p.ward.parent.root()
}

func (p *parts) depth() int {
	if p.ward == nil {
		return 0
	}
	return p.ward.parent.depth() + 1
}

// treeLocked returns the session, and then those below it that are open.
func (p *parts) treeLocked() []*Session {
	tree := []*Session{p.children.parent}
	for _, wd := range p.children.wards {
		if wd.session != nil {
			tree = append(tree, wd.session.treeLocked()...)
		}
	}
	return tree
}

// places lets only so many children of a tree work at once. The others stand in line behind them.
type places struct {
	most int
	line []*ward
}

// seatLocked puts a child in the line, or takes it out, and wakes the one that gets its place.
func (p *places) seatLocked(wd *ward, wanted bool) {
	if wanted == wd.inLine {
		return
	}
	wd.inLine = wanted
	if wanted {
		p.line = append(p.line, wd)
		return
	}
	i := slices.Index(p.line, wd)
	p.line = slices.Delete(p.line, i, i+1)
	if i < p.most && len(p.line) >= p.most {
		p.line[p.most-1].wakeLocked()
	}
}

// seatedLocked reports whether a child has a place.
func (p *places) seatedLocked(wd *ward) bool {
	return slices.Contains(p.line[:min(len(p.line), p.most)], wd)
}
