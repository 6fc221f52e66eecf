package demo

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/wait"
	"github.com/midturn/midturn/tool"
)

const (
	countTool = "count"
	// countMark begins each report of its progress.
	countMark = "counting: "
)

// SlowStep returns the extension with the demo's slow tool, which takes about this long.
func SlowStep(dir string, takes time.Duration) midturn.Extension {
	return midturn.Extension{Name: "demo", Tools: []tool.Tool{counter(dir, func(ctx context.Context, _ int) error {
		wait.Sleep(ctx, takes/countSteps)
		return context.Cause(ctx)
	})}}
}

const countSteps = 20

// counter counts the folder's files, and stands in for a long test run. It calls linger after each report.
func counter(dir string, linger func(ctx context.Context, percent int) error) tool.Tool {
	return tool.New(countTool, "Counts the files of the folder, slowly.", func(ctx context.Context, _ struct{}, call tool.Call) (tool.Result, error) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return tool.Result{}, err
		}
		for percent := 0; percent < 100; percent += 100 / countSteps {
			call.Progress(tool.Text(fmt.Sprintf("%s%d%%", countMark, percent)))
			if err := linger(ctx, percent); err != nil {
				return tool.Result{}, err
			}
		}
		files := 0
		for _, entry := range entries {
			if isPlainFile(dir, entry.Name()) {
				files++
			}
		}
		return tool.Text(fmt.Sprintf("files: %d", files)), nil
	})
}
