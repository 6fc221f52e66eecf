package tools

import (
	"context"
	"os"

	"github.com/midturn/midturn/internal/workspace/sandbox"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// Guard keeps a session's calls in its sandbox.
type Guard interface {
	// Clear says what the call of ctx may do.
	Clear(ctx context.Context) (Clearance, error)
	Setting() sandbox.Setting
	Confinement(sessionID, dir string) (*sandbox.Confinement, error)
}

// Clearance is what one call may do. The zero value is anything.
type Clearance struct {
	// Target is the real path that was judged, for a file tool.
	Target string
	// Policy, if not nil, says what a search may read below that.
	Policy *sandbox.Policy
	// Confinement, if not nil, is what a command runs in.
	Confinement *sandbox.Confinement
}

type guardKey struct{}

// WithGuard returns the context in which to open a session, so that its calls find their guard.
func WithGuard(ctx context.Context, g Guard) context.Context {
	return context.WithValue(ctx, guardKey{}, g)
}

// IsReadOnly reports whether that is the mode of the session of ctx.
func IsReadOnly(ctx context.Context) bool {
	g, guarded := ctx.Value(guardKey{}).(Guard)
	return guarded && g.Setting().Mode == sandbox.ReadOnly
}

// ConfinementIn returns what a command in dir runs in that is no call's, or nil.
func ConfinementIn(ctx context.Context, dir string) (*sandbox.Confinement, error) {
	if g, guarded := ctx.Value(guardKey{}).(Guard); guarded {
		return g.Confinement("", dir)
	}
	return nil, nil
}

// cleared returns the place as the call of ctx may use it.
func (w Place) cleared(ctx context.Context) (_ Place, err error) {
	if g, guarded := ctx.Value(guardKey{}).(Guard); guarded {
		w.clearance, err = g.Clear(ctx)
	}
	return w, err
}

// target returns where the path of a call leads.
func (w Place) target(path string) string {
	if w.clearance.Target != "" {
		return w.clearance.Target
	}
	return userfiles.RealPath(w.resolve(path))
}

// openTarget is openRegular for a real path, which must still be one.
func openTarget(path string) (*os.File, int64, error) {
	file, size, err := openRegular(path)
	if err != nil {
		return nil, 0, err
	}
	if err := userfiles.CheckOpened(file, path); err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, size, nil
}
