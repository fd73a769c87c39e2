package fom

// MaxModuleBytes is the size of the largest module that Parse reads.
const MaxModuleBytes = 32 << 20

// MaxModules bounds the different modules of a model.
const MaxModules = 8192

// The largest public model has 2 MB, 30,000 elements and 518 attributes.
const (
	maxDepth            = 100       // of nested elements or brackets; bounds recursion and the search of superclasses
	maxElements         = 1_000_000 // in a module, with XML attributes and FED words; bounds the memory of a parse
	maxNameBytes        = 1024      // of a qualified name, which every subclass repeats
	maxListLen          = 256       // dimensions or directed interactions of one class or attribute
	maxDescriptionBytes = 2048      // kept of a description
	maxTypeDeclarations = 4         // of a data type in one module; each costs a comparison
	maxNames            = 100_000   // of each kind in a model; bounds what joining federates can accumulate

	maxSourceBytes = 256 << 20 // of a model's different modules, whose text it keeps
)
