package driver

import "cmp"

const (
	pythonRunner = "org.apache.spark.deploy.PythonRunner"
	rRunner      = "org.apache.spark.deploy.RRunner"
	noResource   = "spark-internal"
)

// mainResource is what the driver runs, and the field that names it.
type mainResource struct{ field, uri, language, class string }

// mainResource returns the first file of the one field that lists any, and adds the rest to Spark's own lists.
func (b *builder) mainResource() mainResource {
	spec := &b.app.Spec
	b.Extend("spark.files", b.Split("spec.files", spec.Files)...)
	main := mainResource{"spec.mainClass", noResource, "java", spec.MainClass}
	for _, f := range []struct{ field, list, language, class, key string }{
		{"spec.jars", spec.Jars, "java", "", "spark.jars"},
		{"spec.pyFiles", spec.PyFiles, "python", pythonRunner, "spark.submit.pyFiles"},
		{"spec.sparkRFiles", spec.SparkRFiles, "r", rRunner, "spark.files"},
	} {
		files := b.Split(f.field, f.list)
		if len(files) == 0 {
			continue
		}
		if main.uri != noResource {
			b.Refuse(f.field, "%s also names what to run; set only one, and list jars that a script needs in spark.jars", main.field)
		}
		main = mainResource{f.field, files[0], f.language, cmp.Or(spec.MainClass, f.class)}
		if !b.Has(f.key) && b.listsMain(main, files) {
			b.Extend(f.key, files[0])
		}
		b.Extend(f.key, files[1:]...)
	}
	return main
}

// listsMain reports whether the main resource is also the default of its property, as under
// the Apache operator. A jar is, and so is a lone script, which executors can then import.
func (b *builder) listsMain(main mainResource, files []string) bool {
	return main.language == "java" || main.language == "python" && len(files) == 1 && b.app.Spec.MainClass != pythonRunner
}
