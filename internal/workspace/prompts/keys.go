package prompts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// knownKeys are those of front matter that do something.
var knownKeys = []string{"name", "description", "argument-hint", "disable-model-invocation"}

// describingKeys only describe a file, so nobody expects anything of them.
const describingKeys = "license compatibility metadata author version tags"

const hooksAdvice = "midturn does not run these hooks, so they guard nothing"

// ignoredKey is a key of front matter, or an item of its list, that does nothing. Skills come by the dozen, so it is named once for all files.
type ignoredKey struct {
	key, why, firstPath string
	otherFiles          int
}

func (l *loader) noteIgnoredKeys(doc document, path string) {
	const toolsAdvice = "a template or skill neither limits nor allows tools; use --tools or permission rules"
	others := userfiles.OtherKeys{
		Quiet: describingKeys,
		Advice: map[string]string{
			"allowed-tools":    toolsAdvice,
			"disallowed-tools": toolsAdvice,
			"tools":            toolsAdvice,
			"hooks":            hooksAdvice,
			"model":            "it runs with the session's model",
		},
	}
	for _, key := range slices.Sorted(maps.Keys(doc.fields)) {
		why, matters := others.Explain(key, knownKeys)
		if matters && strings.TrimSpace(doc.fields[key]) != "" {
			l.noteIgnored(key, why, path)
		}
	}
}

func (l *loader) noteIgnored(key, why, path string) {
	if i := slices.IndexFunc(l.ignored, func(k ignoredKey) bool { return k.key == key }); i >= 0 {
		l.ignored[i].otherFiles++
	} else if len(l.ignored) <= maxWarnings {
		l.ignored = append(l.ignored, ignoredKey{key: key, why: why, firstPath: path})
	}
}

func (l *loader) warnOfIgnoredKeys() {
	for _, k := range l.ignored {
		where := k.firstPath
		if k.otherFiles > 0 {
			where += fmt.Sprintf(" and %d more", k.otherFiles)
		}
		l.warn(fmt.Errorf("%s: ignored %.60q: %s", where, k.key, k.why))
	}
}
