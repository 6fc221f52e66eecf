package app

import (
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/textx"
)

// WayBack returns the arguments with which midturn goes on with the open session as it runs now. The session must be saved.
func (a *App) WayBack() string {
	path := a.Session().Path
	session := []string{"--session", path}
	if latest, _ := a.Workspace.Sessions.Latest(); latest == path { // the long form is always right
		session = []string{"--continue"}
	}
	words := slices.Concat(session, a.flags)
	for i, word := range words {
		words[i] = textx.ShellWord(word)
	}
	return strings.Join(words, " ")
}
