package checkpoint

import (
	"cmp"
	"crypto/sha256"
	"io"
	"os"
	"reflect"
	"runtime/debug"
	"strings"
	"sync"
)

// version differs if the state has other fields, and for other code, which may fold the same entries in another way.
var version = sync.OnceValue(func() []byte {
	layout, _ := format().Layout() // encoding fails too, then
	program, _ := os.Executable()
	// On Linux the first is the program that runs, even once another build has taken its path.
	sum := sha256.Sum256([]byte(layout + codeOf(release(), "/proc/self/exe", program)))
	return sum[:]
})

// release returns the version of this module that the program was built with, or "".
func release() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if strings.HasPrefix(reflect.TypeFor[saved]().PkgPath(), module.Path+"/") {
				return cmp.Or(module.Replace, module).Version
			}
		}
	}
	return ""
}

// buildIDBytes is how much of a program's start holds the id that the linker makes of its contents.
const buildIDBytes = 32 << 10

// codeOf tells one build's code from another's. A release's version does, but many builds
// from a folder have the same one, so for those it takes the start of the first program that can be read.
func codeOf(release string, programs ...string) string {
	if strings.HasPrefix(release, "v") && !strings.HasSuffix(release, "+dirty") {
		return release
	}
	for _, path := range programs {
		if file, err := os.Open(path); err == nil {
			start, _ := io.ReadAll(io.LimitReader(file, buildIDBytes)) // less only costs a fold from the start
			_ = file.Close()
			return string(start)
		}
	}
	return release
}
