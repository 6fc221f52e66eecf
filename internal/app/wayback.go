package app

import (
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/textx"
)

// WayBack returns the arguments with which midturn goes on with the session as it runs now. The session must be saved.
func (s *Session) WayBack() string {
	session := []string{"--session", s.Path}
	if latest, _ := s.Workspace.Sessions.Latest(); latest == s.Path { // the long form is always right
		session = []string{"--continue"}
	}
	words := slices.Concat(session, s.target.Flags)
	for i, word := range words {
		words[i] = textx.ShellWord(word)
	}
	return strings.Join(words, " ")
}
