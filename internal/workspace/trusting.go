package workspace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/workspace/permissions"
	"github.com/midturn/midturn/internal/workspace/trust"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// requestAllowRules enters those that need trust in the ledger.
func (w *Workspace) requestAllowRules() (warnings []string) {
	w.allowRules = map[string]*trust.Item{}
	for _, file := range w.Settings.Permissions {
		if !file.NeedsTrust || len(file.Allow) == 0 {
			continue
		}
		if err := permissions.CheckAllow(file); err != nil {
			warnings = append(warnings, fmt.Sprintf("%v; none of its allow rules is used", err))
			continue
		}
		w.allowRules[file.Source] = w.Trust.Add(trust.Request{Path: file.Source, Holds: "allow rules", Lines: file.Allow})
	}
	return warnings
}

func (w *Workspace) trustedAllowRules(source string) []string {
	if item := w.allowRules[source]; item != nil && item.Check() == nil {
		return item.Lines
	}
	return nil
}

// waitingForTrust returns the one line that names what does, if anything does.
func (w *Workspace) waitingForTrust() (warnings []string) {
	if err := w.Trust.Fault(); err != nil {
		warnings = append(warnings, err.Error())
	}
	var files []string
	holds := map[string][]string{}
	for _, item := range w.Trust.Waiting() {
		file := w.ShortPath(item.Path)
		if holds[file] == nil {
			files = append(files, file)
		}
		what := item.Holds
		if item.WasTrusted() {
			what = "changed " + what
		}
		holds[file] = append(holds[file], what)
	}
	if len(files) == 0 {
		return warnings
	}
	for i, file := range files {
		files[i] = fmt.Sprintf("%s (%s)", file, someOf(holds[file], 3))
	}
	return append(warnings, "not used until you trust it: "+someOf(files, 5)+". See /trust in the terminal, or give --trust")
}

func someOf(all []string, most int) string {
	if len(all) > most {
		all = append(slices.Clone(all[:most]), fmt.Sprintf("and %d more", len(all)-most))
	}
	return strings.Join(all, ", ")
}

// ShortPath spells a path for the user: from the working folder if it is in the repository, or else from the home folder.
func (w *Workspace) ShortPath(path string) string {
	return userfiles.Shorten(path, w.Dir, userfiles.ProjectRoot(w.Dir))
}
