package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/midturn/midturn/internal/base/asks"
	"github.com/midturn/midturn/internal/pool/pg"
	"github.com/midturn/midturn/internal/workspace"
	"github.com/midturn/midturn/internal/workspace/settings"
	"github.com/midturn/midturn/internal/workspace/tools"
	"github.com/midturn/midturn/internal/workspace/userfiles"
)

// database is what the flags of serve say about replicas.
type database struct {
	pg.Config
	sharedRoot           bool
	importFrom, exportTo string
}

func (f flagSet) databaseFlags() *database {
	d := &database{}
	f.StringVar(&d.URL, "database", "", "keep sessions in the PostgreSQL at this `URL`, as one of its replicas (default $"+workspace.DatabaseVariable+")")
	f.StringVar(&d.Advertise, "advertise", "", "the `URL` at which other replicas reach this one")
	f.DurationVar(&d.Lease, "lease", pg.DefaultLease, "how long a dead replica keeps its sessions")
	f.BoolVar(&d.sharedRoot, "shared-root", false, "every replica mounts the same root, so the built-in tools are on")
	f.StringVar(&d.importFrom, "import", "", "copy the session files in this `folder` into the database, and exit")
	f.StringVar(&d.exportTo, "export", "", "copy the database's sessions into this `folder`, and exit")
	return d
}

func (d *database) copies() bool { return d.importFrom != "" || d.exportTo != "" }

// check also takes the URL from the environment.
func (d *database) check(flags flagSet) error {
	if err := flags.notEmpty("database", "import", "export"); err != nil {
		return err
	}
	d.URL = strings.TrimSpace(cmp.Or(d.URL, os.Getenv(workspace.DatabaseVariable)))
	for _, name := range []string{"advertise", "lease", "shared-root", "import", "export"} {
		if flags.Changed(name) && d.URL == "" {
			return usage("--%s needs a database: give --database, or set %s", name, workspace.DatabaseVariable)
		}
	}
	switch {
	case d.URL == "" || d.copies():
	case d.Advertise == "":
		return usage("a replica needs --advertise, the URL at which the others reach it, such as http://10.0.0.5:7433")
	case flags.Changed("session-dir"):
		return usage("a replica keeps no session files: leave --session-dir out, and copy that folder in with --import")
	}
	return flags.exclusive("import", "export")
}

// restrict turns off the tools that need files, unless those are the same on every replica.
func (d *database) restrict(opts *workspace.Options) error {
	if d.URL == "" || d.sharedRoot {
		return nil
	}
	asked, err := settings.ApplyTools([]string{}, opts.Tools)
	opts.Tools = asked
	if slices.ContainsFunc(asked, func(name string) bool { return name != asks.UserTool && name != tools.AgentName }) {
		return usage("files do not move with a session, so the built-in tools need --shared-root: give it if every replica mounts the same root")
	}
	return err
}

// copy carries out --import or --export.
func (d *database) copy(ctx context.Context) error {
	do, done, access := pg.Import, "imported", pg.ReadWrite
	if d.exportTo != "" {
		do, done, access = pg.Export, "exported", pg.ReadOnly
	}
	db, err := pg.Connect(ctx, d.URL, access, d.Log)
	if err != nil {
		return err
	}
	defer db.Close()
	n, err := do(ctx, db, userfiles.ExpandHome(d.importFrom+d.exportTo))
	fmt.Printf("sessions %s: %d\n", done, n)
	return err
}

// open tries the database, and then takes what leads to the database out of the environment.
func (d *database) open(ctx context.Context) (*pg.Store, error) {
	store, err := pg.Open(ctx, d.Config)
	hideFromChildren(d.URL, workspace.DatabaseVariable, "PGPASSWORD", "PGSSLPASSWORD")
	return store, err
}
