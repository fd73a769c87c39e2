package fom

import (
	"bytes"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"text/template"
)

const baseMsg = "HLAinteractionRoot.BaseMsg"

//go:embed basemsg.xml.tmpl
var baseMsgXML string

var (
	baseMsgTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("BaseMsg").Parse(baseMsgXML)) })
	groupName       = regexp.MustCompile(`^[\pL_][\pL\d_-]*$`)
)

const maxGroupBytes = maxNameBytes - len(baseMsg+"._Inter")

// BaseMsgModule returns BaseMsg as an IEEE 1516-2010 module, with the subclasses
// A_Inter, B_Inter and _Outer, and one called <group>_Inter for each other group.
func BaseMsgModule(groups ...string) ([]byte, error) {
	subclasses := []string{"A_Inter", "B_Inter", "_Outer"}
	seen := map[string]bool{"A": true, "B": true}
	for _, group := range groups {
		if !groupName.MatchString(group) || len(group) > maxGroupBytes {
			return nil, fmt.Errorf("group %.100q cannot name an HLA class: start with a letter or _, "+
				"and use only letters, digits, _ and -, up to %d bytes", group, maxGroupBytes)
		}
		if !seen[group] {
			seen[group], subclasses = true, append(subclasses, group+"_Inter")
		}
	}
	var module bytes.Buffer
	err := baseMsgTemplate().Execute(&module, subclasses)
	return module.Bytes(), err
}

func isBaseMsgGroup(class string) bool { return strings.HasPrefix(class, baseMsg+".") }

// getBuiltInModel returns the model that every federation starts from.
var getBuiltInModel = sync.OnceValue(func() *Model {
	empty := &Model{objects: hierarchy{classKind: objectKind}, interactions: hierarchy{classKind: interactionKind}}
	root := &Module{objects: []classDecl{{decl: decl{name: objectKind.root}, members: []decl{{name: privilege}}}}}
	root.transportations = []decl{{name: reliable}, {name: bestEffort}}
	root.dataTypes = buildStandardTypes()
	m := must(empty.mergeModules([]*Module{root, must(Parse("BaseMsg", must(BaseMsgModule())))}))
	m.objects.markBuiltIn()
	m.interactions.markBuiltIn()
	for i := range m.dataTypes.rows {
		m.dataTypes.rows[i].Declared, m.dataTypes.rows[i].builtIn = false, true
	}
	return m.withMIM()
})

// markBuiltIn turns all that is declared so far into defaults.
func (h *hierarchy) markBuiltIn() {
	for i := range h.classes.rows {
		h.classes.rows[i].entry, h.classes.rows[i].completeDecl = entry{builtIn: true}, nil
	}
	for i := range h.members.rows {
		h.members.rows[i].builtInType = h.members.rows[i].traits[dataType].value
		h.members.rows[i].entry = entry{builtIn: true}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic("fom: broken built-in module: " + err.Error())
	}
	return value
}
