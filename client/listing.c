/*
 * listing.c
 *	  Finding the files that belong to a project.
 */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "bounds.h"
#include "document.h"
#include "file.h"
#include "listing.h"
#include "output.h"

#define PROJECT_FILE "dbt_project.yml"
#define DEFAULT_PACKAGES "dbt_packages"

typedef struct PathSetting
{
	const char *name;
	const char *former_name;
	const char *fallback;
} PathSetting;

static const PathSetting path_settings[] = {
	{"model-paths", "source-paths", "models"},
	{"seed-paths", "data-paths", "seeds"},
	{"macro-paths", NULL, "macros"},
	{"snapshot-paths", NULL, "snapshots"},
	{"test-paths", NULL, "tests"},
	{"analysis-paths", NULL, "analyses"},
	{"docs-paths", NULL, NULL},
};

typedef struct Walk
{
	Listing listing;
	size_t names_seen;
	size_t bytes;
} Walk;

typedef enum Role
{
	ROLE_PLAIN,
	ROLE_PROJECT,
	ROLE_PACKAGES, /* It holds the installed packages. */
	ROLE_PACKAGE
} Role;

/* A folder that is being walked. The path of the topmost is empty. */
typedef struct Folder
{
	const struct Folder *parent;
	const char *path;
	Role role;
	int depth;
	struct stat status;
	const char *packages; /* the path of the nearest project's installed packages */
} Folder;

static void visit(Walk *walk, const Folder *parent, const char *path, Role role);

static const char *
system_path(const char *path)
{
	return path[0] != '\0' ? path : ".";
}

/* Leaves out "." and needless slashes. Because of links, ".." has to stay. */
static char *
join(const char *folder, const char *name)
{
	Buffer path = {0};

	buffer_append(&path, name[0] == '/' ? "/" : folder);
	while (*name != '\0')
	{
		size_t length = strcspn(name, "/");

		if (length > 1 || (length == 1 && name[0] != '.'))
		{
			if (path.length > 0 && !text_ends_with(path.data, "/"))
				buffer_append(&path, "/");
			buffer_append_bytes(&path, name, length);
		}
		name += length + strspn(name + length, "/");
	}
	return path.data;
}

static bool
exists(const char *folder, const char *name)
{
	struct stat status;
	char *path = join(folder, name);
	bool found = lstat(path, &status) == 0;

	free(path);
	return found;
}

/* A project need not have all of its folders, but one that is out of reach has to be reported. */
static bool
is_absent(const char *path)
{
	struct stat status;

	return lstat(path, &status) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

static void
add_entry(Walk *walk, const char *path, char *error)
{
	Listing *listing = &walk->listing;

	listing->entries = array_grow(listing->entries, listing->count, sizeof(Entry));
	listing->entries[listing->count++] = (Entry){text_format("%s", system_path(path)), error};
}

static void
add_file(Walk *walk, const char *path, size_t size)
{
	/* A file that is too large by itself is not read, and gets an error of its own. */
	if (file_kind(path) != FILE_OTHER && size <= MAX_FILE_MB * MEGABYTE)
		walk->bytes += size;
	if (walk->bytes > MAX_PROJECT_MB * MEGABYTE)
		output_fatal("%s: the project is larger than the limit of %d MB", path, MAX_PROJECT_MB);
	add_entry(walk, path, NULL);
}

static Strings
read_names(Walk *walk, const Folder *folder)
{
	Strings names = {0};
	DIR *directory = opendir(system_path(folder->path));
	const struct dirent *entry;

	while (directory != NULL && (errno = 0, entry = readdir(directory)) != NULL)
	{
		if (entry->d_name[0] == '.')
			continue;
		if (++walk->names_seen > MAX_FILES)
			output_fatal("%s: the project has more than the limit of %d files and folders",
						 system_path(folder->path), MAX_FILES);
		strings_add(&names, text_format("%s", entry->d_name));
	}
	if (errno != 0)
		add_entry(walk, folder->path,
				  text_format("could not read the folder: %s", strerror(errno)));
	if (directory != NULL)
		closedir(directory);
	strings_sort(&names);
	return names;
}

static bool
is_skipped(const Folder *folder, const char *name, const char *path)
{
	static const char *const in_project[] = {"target", "logs", NULL};
	static const char *const in_package[] = {"target", "logs",			 "integration_tests",
											 "docs",   DEFAULT_PACKAGES, NULL};

	/* The packages are walked apart, and profiles.yml holds passwords. */
	if (text_equal(name, "profiles.yml") || text_equal(path, folder->packages))
		return true;
	if (folder->role == ROLE_PROJECT || folder->role == ROLE_PACKAGE)
		return text_is_among(name, folder->role == ROLE_PROJECT ? in_project : in_package) ||
			   exists(path, "pyvenv.cfg") || exists(path, "conda-meta");
	return false;
}

static void
walk_all(Walk *walk, const Folder *folder)
{
	Strings names = read_names(walk, folder);

	for (size_t i = 0; i < names.count; i++)
	{
		char *path = join(folder->path, names.items[i]);

		if (!is_skipped(folder, names.items[i], path))
			visit(walk, folder, path, folder->role == ROLE_PACKAGES ? ROLE_PACKAGE : ROLE_PLAIN);
		free(path);
	}
	strings_free(&names);
}

/* Only the server renders templates, so a path that is one could be any folder. */
static const char *
literal_path(const Node *node, const char *otherwise)
{
	if (node == NULL || node->kind != NODE_STRING || strstr(node->text, "{{") != NULL ||
		strstr(node->text, "{%") != NULL)
		return otherwise;
	return node->text;
}

static void
add_setting(Strings *paths, const Folder *folder, const Document *settings,
			const PathSetting *setting)
{
	const Node *node = document_get(settings, setting->name);

	if (node == NULL)
		node = document_get(settings, setting->former_name);
	if (node == NULL || node->kind == NODE_LITERAL)
	{
		if (setting->fallback != NULL)
			strings_add(paths, join(folder->path, setting->fallback));
	}
	else if (node->kind != NODE_SEQUENCE)
		strings_add(paths, join(folder->path, literal_path(node, ".")));
	else
	{
		for (size_t i = 0; i < node->count; i++)
			strings_add(paths, join(folder->path, literal_path(node->members[i].value, ".")));
	}
}

/* What is wrong with the file is reported when it is sent. Until then, dbt's defaults hold. */
static Document
read_settings(const Folder *folder)
{
	char *path = join(folder->path, PROJECT_FILE);
	Contents contents = file_read(path);
	Document settings = document_parse(contents.text != NULL ? contents.text : "");

	free(contents.text);
	free(contents.error);
	free(path);
	return settings;
}

static void
walk_project(Walk *walk, Folder folder)
{
	static const char *const files[] = {PROJECT_FILE, "packages.yml", "dependencies.yml"};
	Document settings = read_settings(&folder);
	char *packages =
		join(folder.path,
			 literal_path(document_get(&settings, "packages-install-path"), DEFAULT_PACKAGES));
	Strings paths = {0};

	folder.packages = packages;
	if (exists(folder.path, PROJECT_FILE))
	{
		for (size_t i = 0; i < lengthof(files); i++)
			strings_add(&paths, join(folder.path, files[i]));
		for (size_t i = 0; i < lengthof(path_settings); i++)
			add_setting(&paths, &folder, &settings, &path_settings[i]);
	}
	else
		strings_add(&paths, join(folder.path, "."));
	document_free(&settings);

	strings_sort(&paths);
	for (size_t i = 0; i < paths.count; i++)
	{
		if (i > 0 && text_equal(paths.items[i], paths.items[i - 1]))
			continue;
		if (text_equal(paths.items[i], folder.path))
			walk_all(walk, &folder);
		else if (!is_absent(paths.items[i]))
			visit(walk, &folder, paths.items[i], ROLE_PLAIN);
	}
	if (folder.role == ROLE_PROJECT && !is_absent(packages))
		visit(walk, &folder, packages, ROLE_PACKAGES);
	strings_free(&paths);
	free(packages);
}

/* This spares a walk through all that lies beside the project before the loop would close. */
static bool
contains_its_parent(const Folder *folder)
{
	char *own = realpath(system_path(folder->path), NULL);
	char *parent = realpath(system_path(folder->parent->path), NULL);
	bool contains = own != NULL && parent != NULL && text_starts_with(parent, own) &&
					(parent[strlen(own)] == '/' || text_equal(own, "/"));

	free(own);
	free(parent);
	return contains;
}

static bool
is_loop(const Folder *folder)
{
	struct stat link;

	/* A local package may well contain the project, and only some of its folders are walked. */
	if (folder->parent == NULL ||
		(folder->role == ROLE_PACKAGE && exists(folder->path, PROJECT_FILE)))
		return false;
	for (const Folder *above = folder->parent; above != NULL; above = above->parent)
	{
		if (above->status.st_dev == folder->status.st_dev &&
			above->status.st_ino == folder->status.st_ino)
			return true;
	}
	return folder->role != ROLE_PACKAGE && lstat(folder->path, &link) == 0 &&
		   S_ISLNK(link.st_mode) && contains_its_parent(folder);
}

static void
visit(Walk *walk, const Folder *parent, const char *path, Role role)
{
	Folder folder = {.parent = parent, .path = path, .role = role};

	if (parent != NULL)
	{
		folder.depth = parent->depth + 1;
		folder.packages = parent->packages;
	}
	if (stat(system_path(path), &folder.status) != 0)
		add_entry(walk, path,
				  text_format("could not open the file or folder: %s", strerror(errno)));
	else if (!S_ISDIR(folder.status.st_mode))
		add_file(walk, path, folder.status.st_size);
	else if (is_loop(&folder))
		add_entry(walk, path,
				  text_format("symbolic links form a loop: this folder contains itself"));
	else if (folder.depth > MAX_FOLDER_DEPTH)
		add_entry(
			walk, path,
			text_format("folders are nested deeper than the limit of %d levels", MAX_FOLDER_DEPTH));
	else if (role == ROLE_PROJECT || role == ROLE_PACKAGE)
		walk_project(walk, folder);
	else if (role == ROLE_PLAIN && exists(path, PROJECT_FILE))
	{
		folder.role = ROLE_PROJECT;
		walk_project(walk, folder);
	}
	else
		walk_all(walk, &folder);
}

static int
compare_entries(const void *a, const void *b)
{
	return strcmp(((const Entry *) a)->path, ((const Entry *) b)->path);
}

Listing
listing_make(void)
{
	Walk walk = {0};
	Entry *entries;
	size_t kept = 0;

	visit(&walk, NULL, "", ROLE_PROJECT);
	entries = walk.listing.entries;
	if (walk.listing.count > 1)
		qsort(entries, walk.listing.count, sizeof(Entry), compare_entries);

	/* One of a project's paths may lie inside another. */
	for (size_t i = 0; i < walk.listing.count; i++)
	{
		if (kept == 0 || !text_equal(entries[i].path, entries[kept - 1].path))
			entries[kept++] = entries[i];
		else
		{
			free(entries[i].path);
			free(entries[i].error);
		}
	}
	return (Listing){entries, kept};
}

void
listing_free(Listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
	{
		free(listing->entries[i].path);
		free(listing->entries[i].error);
	}
	free(listing->entries);
	*listing = (Listing){0};
}
