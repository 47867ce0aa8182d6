package state

// Grant is what the owner has given a session that comes over HTTP.
type Grant struct {
	Session string `json:"session"`
	Browser string `json:"browser"`
	// Token is the session's own, for MCP. Without one, the session is reached by POST /tool.
	Token   string   `json:"token,omitempty"`
	Allow   []string `json:"allow"`
	Tools   []string `json:"tools"`
	WorkDir string   `json:"workDir,omitempty"`
	Created string   `json:"created"`
}

type grantsFile struct {
	Version int     `json:"version"`
	Grants  []Grant `json:"grants"`
}

// Grants reads them.
func (d Dir) Grants() ([]Grant, error) {
	var file grantsFile
	err := d.read("grants.json", &file, &file.Version)
	return file.Grants, err
}

// SetGrants replaces them. Only the daemon calls it.
func (d Dir) SetGrants(grants []Grant) error {
	return d.write("grants.json", grantsFile{configVersion, grants})
}
