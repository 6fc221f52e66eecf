package tools

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/midturn/midturn/tool"
)

func TestLargeWorkWaitsForMemoryAndSmallWorkDoesNot(t *testing.T) {
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 600, 600))))
	long := "first\n" + strings.Repeat("line\n", 40_000)
	for name, arguments := range map[string]string{
		"read":  `{"path":"picture"}`,
		"edit":  `{"path":"long","edits":[{"oldText":"first","newText":"last"}]}`,
		"write": `{"path":"long","content":"last"}`,
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newProject(t, map[string]string{"picture": picture.String(), "long": long})
			release, err := reserve(t.Context(), 2*workingMemory)
			must(t, err)
			p.text("read", `{"path":"long"}`)
			p.text("write", `{"path":"short","content":"a"}`)

			ended := make(chan error, 2)
			cancelled, cancel := context.WithCancel(t.Context())
			for _, ctx := range []context.Context{cancelled, t.Context()} {
				go func() {
					_, err := p.tool(name).Run(ctx, tool.Call{Arguments: []byte(arguments)})
					ended <- err
				}()
			}
			synctest.Wait()
			cancel()
			if err := <-ended; !errors.Is(err, context.Canceled) {
				t.Errorf("%s did not wait: %v", name, err)
			}
			release()
			must(t, <-ended)
		})
	}
}
