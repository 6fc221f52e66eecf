package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/provider"
	"github.com/midturn/midturn/internal/workspace/plugin"
)

// listedTool is what we use of a tool in a server's list.
type listedTool struct {
	name, description string
	schema            jsonx.Raw
	// forApps says that the server keeps it for its own user interface, as MCP Apps lets it.
	forApps bool
	// fault says why it cannot be called.
	fault error
}

// readTool takes each field by itself, so that one of an odd type costs no other.
func readTool(data jsonx.Raw) (t listedTool) {
	fields := members(data)
	_ = jsonx.Unmarshal(fields["name"], &t.name) // then it has none
	t.description = cmp.Or(provider.Text(fields["description"]), provider.Text(fields["title"]), t.name)
	t.schema = fields["inputSchema"]
	var visibility []string
	_ = jsonx.Unmarshal(member(fields["_meta"], "ui", "visibility"), &visibility) // then it is for all
	t.forApps = visibility != nil && !slices.Contains(visibility, "model")
	switch {
	case t.name == "":
		t.fault = errors.New("one has no name")
	case provider.Text(member(fields["execution"], "taskSupport")) == "required":
		t.fault = errors.New("it runs only as a task, and midturn starts none")
	}
	return t
}

func members(data jsonx.Raw) (byKey map[string]jsonx.Raw) {
	_ = jsonx.Unmarshal(data, &byKey) // what is no object has none
	return byKey
}

// member returns the value at a path of keys, or nil.
func member(data jsonx.Raw, path ...string) jsonx.Raw {
	for _, key := range path {
		data = members(data)[key]
	}
	return data
}

// sealedKey is where a sealed page has the server's own.
const sealedKey = "midturn/tools"

// sealPage returns a page that carries the real tools past the SDK as a string, for listTools. The SDK would fail
// the whole list for one odd field. It gets only what it needs to copy a call's arguments into headers.
func sealPage(written, cursor jsonx.Raw) jsonx.Raw {
	page := struct {
		Tools  []sdk.Tool        `json:"tools"`
		Cursor string            `json:"nextCursor,omitzero"`
		Meta   map[string]string `json:"_meta"`
	}{Cursor: provider.Text(cursor)}
	page.Meta = map[string]string{sealedKey: string(written)}
	for _, t := range readTools(written) {
		known := sdk.Tool{Name: t.name}
		if jsonx.DeeperThan(t.schema, jsonx.MaxDepth) || jsonx.Unmarshal(t.schema, &known.InputSchema) != nil {
			known.InputSchema = nil
		}
		page.Tools = append(page.Tools, known)
	}
	sealed, _ := jsonx.Marshal(page) // it came from JSON
	return sealed
}

// readTools stops once there are too many.
func readTools(list jsonx.Raw) (tools []listedTool) {
	var items []jsonx.Raw
	_ = jsonx.Unmarshal(list, &items) // only a list is sealed
	for _, item := range items[:min(len(items), plugin.MaxTools+1)] {
		tools = append(tools, readTool(item))
	}
	return tools
}

// listTools stops a list that never ends, whether in tools, bytes or empty pages.
func (l *link) listTools(ctx context.Context) (tools []listedTool, _ error) {
	if offers := l.session.InitializeResult().Capabilities; offers != nil && offers.Tools == nil {
		return nil, nil
	}
	cursor, size := "", 0
	for range plugin.MaxTools {
		page, err := l.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		written, _ := page.Meta[sealedKey].(string)
		for _, t := range readTools(jsonx.Raw(written)) {
			if !slices.ContainsFunc(page.Tools, func(kept *sdk.Tool) bool { return kept.Name == t.name }) {
				t.fault = errors.New(`an "x-mcp-header" in its parameters is not valid`) // for which alone the SDK drops one
			}
			tools = append(tools, t)
		}
		cursor = page.NextCursor
		size += len(written) + len(cursor)
		switch {
		case len(tools) > plugin.MaxTools:
			return nil, fmt.Errorf("it lists more than %d tools", plugin.MaxTools)
		case size > plugin.MaxDeclared:
			return nil, fmt.Errorf("its list of tools has more than %d MiB", plugin.MaxDeclared>>20)
		case cursor == "":
			return tools, nil
		}
	}
	return nil, fmt.Errorf("its list of tools has more than %d pages", plugin.MaxTools)
}
