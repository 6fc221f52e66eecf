// Bench measures what midturn itself costs, beside Pi if that is installed.
//
//	go run ./scripts/bench [-pi COMMAND] [-rounds N] [-growth]
//	go run ./scripts/bench -sandbox [-codex COMMAND] [-rounds N]
//
// Both programs are driven over RPC, in turn, against a model on loopback that
// answers at once. It reads memory and CPU time from /proc, and so needs Linux.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/midturn/midturn/internal/testkit"
)

func main() {
	pi := flag.String("pi", "pi", "Pi's `command`; if it is not found, midturn is measured alone")
	rounds := flag.Int("rounds", 5, "how many samples each median has")
	growth := flag.Bool("growth", false, "compare midturn with itself at ten times the size")
	sandboxes := flag.Bool("sandbox", false, "measure what the sandbox adds")
	codex := flag.String("codex", "", "Codex's `command`, whose sandbox is then measured too; it implies -sandbox")
	flag.Parse()
	log.SetFlags(0)
	testkit.Patience = 2 * time.Minute
	err := testkit.Run(func(t testkit.T) {
		if *sandboxes || *codex != "" {
			compareSandboxes(t, os.Stdout, max(*rounds, 1), testkit.Build(t), located(t, *codex))
			return
		}
		run(t, os.Stdout, *pi, max(*rounds, 1), *growth)
	})
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(t testkit.T, out io.Writer, pi string, rounds int, growth bool) {
	if runtime.GOOS != "linux" {
		t.Fatalf("it reads /proc, and so needs Linux")
	}
	midturn := testkit.Build(t)
	_, err := exec.LookPath(pi)
	switch {
	case growth:
		compare(t, out, rounds, growthScenarios, side{"1x", midturn, 1}, side{"10x", midturn, 10})
		return
	case err != nil:
		fmt.Fprintln(out, "Pi was not found: name it with -pi to compare.")
		compare(t, out, rounds, scenarios, side{"midturn", midturn, 1})
	default:
		compare(t, out, rounds, scenarios, side{"midturn", midturn, 1}, side{"Pi", located(t, pi), 1})
	}
	fmt.Fprintln(out, "\nPi has nothing like these:")
	compare(t, out, rounds, ownScenarios, side{"midturn", midturn, 1})
}

// side is one column of the table.
type side struct {
	name, program string
	scale         int
}

// compare prints each figure's median on each side, and the ratio of the second to the first.
func compare(t testkit.T, out io.Writer, rounds int, scenarios []scenario, sides ...side) {
	fmt.Fprintf(out, "%-44s", fmt.Sprint("median of ", rounds))
	for _, s := range sides {
		fmt.Fprintf(out, "%10s", s.name)
	}
	fmt.Fprintln(out)
	for _, sc := range scenarios {
		samples := make([][][]float64, len(sides)) // by side and round
		for range rounds {
			for i, s := range sides {
				values, err := sample(sc, s)
				if err != nil {
					t.Fatalf("%s, %s: %v", s.name, sc.figures[0], err)
				}
				samples[i] = append(samples[i], values)
			}
		}
		for figure, name := range sc.figures {
			printRow(out, name, figure, samples)
		}
	}
}

func printRow(out io.Writer, name string, figure int, samples [][][]float64) {
	fmt.Fprintf(out, "%-44s", name)
	var medians []float64
	for _, rounds := range samples {
		var values []float64
		for _, round := range rounds {
			values = append(values, round[figure])
		}
		medians = append(medians, median(values))
		fmt.Fprintf(out, "%10.2f", median(values))
	}
	if len(medians) == 2 {
		fmt.Fprintf(out, "%9.1fx", medians[1]/medians[0])
	}
	fmt.Fprintln(out)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
