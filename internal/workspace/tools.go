package workspace

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/midturn/midturn"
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
func (o Options) offered(tools []tool.Tool) []tool.Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t tool.Tool) bool { return o.excludes(t.Spec().Name) })
}

// restrict returns ext with only the tools that are offered.
func (o Options) restrict(ext midturn.Extension) midturn.Extension {
	ext.Tools = o.offered(ext.Tools)
	if live := ext.LiveTools; live != nil {
		ext.LiveTools = func(ctx context.Context) []tool.Tool { return o.offered(live(ctx)) }
	}
	return ext
}
