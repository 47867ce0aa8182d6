//go:build unix

package extension

import "tabmux/internal/state"

func places(_ state.Dir, userDataDirs []string) []string { return userDataDirs }

func list(string) error { return nil }
