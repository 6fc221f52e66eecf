package workspace

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// excludes reports whether the options leave out the tool of this name.
func (o Options) excludes(name string) bool {
	return o.NoTools || slices.ContainsFunc(o.ExcludeTools, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(strings.TrimSpace(pattern)), strings.ToLower(name))
		return matched
	})
}

// offered returns the tools that the options do not leave out.
func (o Options) offered(all []tool.Tool) []tool.Tool {
	return slices.DeleteFunc(slices.Clone(all), func(t tool.Tool) bool { return o.excludes(t.Spec().Name) })
}

// toolNames lists the tools that are known before any MCP server has answered, offered or not.
func (w *Workspace) toolNames() []string {
	names := settings.BuiltinTools()
	for _, ext := range slices.Concat(w.options.Extensions, w.host.Extensions()) {
		for _, t := range ext.Tools {
			names = append(names, t.Spec().Name)
		}
	}
	return names
}

// restrict returns ext with only the tools that are offered, and with no secret in what it tells the model.
func (w *Workspace) restrict(ext midturn.Extension) midturn.Extension {
	ext.Tools = w.restrictTools(ext.Tools)
	if live := ext.LiveTools; live != nil {
		ext.LiveTools = func(ctx context.Context) []tool.Tool { return w.restrictTools(live(ctx)) }
	}
	if allow := ext.BeforeCall; allow != nil {
		ext.BeforeCall = func(ctx context.Context, s *midturn.Session, call llm.Call) error {
			return tools.HideError(w.secrets, allow(ctx, s, call))
		}
	}
	return ext
}

func (w *Workspace) restrictTools(all []tool.Tool) []tool.Tool {
	offered := w.options.offered(all)
	for i, t := range offered {
		offered[i] = tools.Hiding(w.secrets, t)
	}
	return offered
}
