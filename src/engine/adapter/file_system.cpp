/* A DuckDB file system over store/plain. */
#include "engine/adapter/bridge.hpp"

#include <duckdb/common/file_system.hpp>

extern "C" {
#include "engine/adapter/file_system.h"
}

namespace silt {
namespace {

using Arena = std::unique_ptr<arena, decltype(&arena_free)>;

struct StoreHandle final : FileHandle {
    using FileHandle::FileHandle;
    /* Some of DuckDB's writers never call Close. */
    ~StoreHandle() override {
        Close();
        plain_input_close(input);
    }
    void Close() override {
        plain_output_close(output);
        output = nullptr;
    }

    plain_input *input = nullptr;
    plain_output *output = nullptr;
    plain_file file{};
    int64_t position = 0;
};

class StoreFileSystem final : public FileSystem {
    using Opener = optional_ptr<FileOpener>;

  public:
    StoreFileSystem(engine *e, store *files, plain_changes *changes)
        : e(e), files(files), changes(changes) {}

    string GetName() const override {
        return "SiltStore";
    }
    bool CanHandleFile(const string &path) override {
        return plain_is_in_object_store(ToStr(path));
    }
    bool IsManuallySet() override {
        return true;
    } /* httpfs, loaded for https://, must not win */
    bool CanSeek() override {
        return true;
    }
    bool OnDiskFile(FileHandle &) override {
        return false;
    }
    bool IsPipe(const string &, Opener) override {
        return false;
    }
    string CanonicalizePath(const string &path, Opener) override {
        return path;
    }

    int64_t GetFileSize(FileHandle &h) override {
        return Of(h).file.size;
    }
    timestamp_t GetLastModifiedTime(FileHandle &h) override {
        return timestamp_t(Of(h).file.modified_ms * 1000);
    }
    string GetVersionTag(FileHandle &h) override {
        return std::to_string(Of(h).file.tag);
    }
    FileType GetFileType(FileHandle &) override {
        return FileType::FILE_TYPE_REGULAR;
    }
    FileMetadata Stats(FileHandle &h) override {
        return {GetFileSize(h), GetLastModifiedTime(h), GetFileType(h), {}};
    }
    void Seek(FileHandle &h, idx_t to) override {
        Of(h).position = static_cast<int64_t>(to);
    }
    idx_t SeekPosition(FileHandle &h) override {
        return static_cast<idx_t>(Of(h).position);
    }

    void Read(FileHandle &h, void *into, int64_t length, idx_t at) override {
        if (!Of(h).input) throw IOException("\"%s\" is open for writing only", h.path);
        Check(e, [&](silt_error *err) {
            return plain_input_read(Of(h).input, static_cast<int64_t>(at), length,
                                    static_cast<char *>(into), err);
        });
    }
    int64_t Read(FileHandle &h, void *into, int64_t length) override {
        length = MinValue(length, Of(h).file.size - Of(h).position);
        if (length <= 0) return 0;
        Read(h, into, length, SeekPosition(h));
        Of(h).position += length;
        return length;
    }

    void Write(FileHandle &h, void *from, int64_t length, idx_t at) override {
        if (!Of(h).output || static_cast<int64_t>(at) != Of(h).file.size)
            throw NotImplementedException("\"%s\" can only be written from start to end", h.path);
        str bytes{static_cast<const char *>(from), static_cast<size_t>(length)};
        Check(e, [&](silt_error *err) { return plain_output_write(Of(h).output, bytes, err); });
        Of(h).position = Of(h).file.size += length;
    }
    int64_t Write(FileHandle &h, void *from, int64_t length) override {
        Write(h, from, length, SeekPosition(h));
        return length;
    }
    void FileSync(FileHandle &) override {}

    /* For a scheme that DuckDB does not know, a yes would make COPY write a draft and rename it. */
    bool FileExists(const string &path, Opener) override {
        plain_file file;
        return IsRemoteFile(path) && Stat(path, true, file);
    }
    /* Every folder is there, if empty. Saying so spares a request for each partition. */
    bool DirectoryExists(const string &folder, Opener) override {
        plain_use_folder(changes, ToStr(folder));
        return true;
    }
    void CreateDirectory(const string &, Opener) override {}
    void CreateDirectoriesRecursive(const string &, Opener) override {}
    void RemoveFile(const string &path, Opener) override {
        plain_delete(changes, ToStr(path));
    }
    void RemoveFiles(const vector<string> &paths, Opener opener) override {
        for (const auto &path : paths) RemoveFile(path, opener);
    }
    /* How a failed COPY tidies up, even much later. It would hit the files that were there before.
     */
    bool TryRemoveFile(const string &, Opener) override {
        return false;
    }

    bool ListFiles(const string &folder, const std::function<void(const string &, bool)> &visit,
                   FileOpener *) override {
        Arena mem(arena_new(), arena_free);
        plain_files found;
        Check(e, [&](silt_error *err) {
            return plain_list(files, ToStr(folder), mem.get(), &found, err);
        });
        for (size_t i = 0; i < found.count; i++) visit(ToString(found.items[i].location), false);
        return found.count > 0;
    }

    vector<OpenFileInfo> Glob(const string &pattern, FileOpener *) override {
        Arena mem(arena_new(), arena_free);
        plain_files found;
        Check(e, [&](silt_error *err) {
            return plain_match(files, ToStr(pattern), mem.get(), &found, err);
        });
        vector<OpenFileInfo> matches;
        for (size_t i = 0; i < found.count; i++) {
            const plain_file &file = found.items[i];
            matches.emplace_back(ToString(file.location));
            if (!file.tag) continue;
            matches.back().extended_info = make_shared_ptr<ExtendedOpenFileInfo>();
            matches.back().extended_info->options = {{"silt_size", Value::BIGINT(file.size)},
                                                     {"silt_time", Value::BIGINT(file.modified_ms)},
                                                     {"silt_tag", Value::UBIGINT(file.tag)}};
        }
        return matches;
    }

  protected:
    bool SupportsOpenFileExtended() const override {
        return true;
    }

    unique_ptr<FileHandle> OpenFileExtended(const OpenFileInfo &info, FileOpenFlags flags,
                                            Opener) override {
        const string &path = info.path;
        auto h = make_uniq<StoreHandle>(*this, path, flags);
        if (flags.OpenForWriting()) {
            if (flags.OpenForReading() || flags.OpenForAppending())
                throw NotImplementedException(
                    "\"%s\" is in an object store, where a file cannot be changed in place", path);
            Check(e, [&](silt_error *err) {
                return plain_output_open(changes, ToStr(path), &h->output, err);
            });
            return unique_ptr<FileHandle>(h.release());
        }
        if (info.extended_info && info.extended_info->options.count("silt_tag")) {
            const auto &listed = info.extended_info->options;
            h->file = {ToStr(path), listed.at("silt_size").GetValue<int64_t>(),
                       listed.at("silt_time").GetValue<int64_t>(),
                       listed.at("silt_tag").GetValue<uint64_t>()};
        } else if (!Stat(path, flags.ReturnNullIfNotExists(), h->file)) {
            return nullptr;
        }
        h->input = plain_input_open(files, &h->file);
        return unique_ptr<FileHandle>(h.release());
    }

  private:
    static StoreHandle &Of(FileHandle &h) {
        return h.Cast<StoreHandle>();
    }

    bool Stat(const string &path, bool may_be_missing, plain_file &out) {
        silt_status status = SILT_OK;
        Check(e, [&](silt_error *err) {
            status = plain_stat(files, ToStr(path), &out, err);
            return status == SILT_NOT_FOUND && may_be_missing ? SILT_OK : status;
        });
        return status == SILT_OK;
    }

    engine *e;
    store *files;
    plain_changes *changes;
};

} // namespace
} // namespace silt

using namespace silt;

silt_status file_system_install(engine *e, store *files, plain_changes *changes, silt_error *err) {
    return Guard(e, err, [&] {
        InstanceOf(e).GetFileSystem().RegisterSubSystem(
            make_uniq<StoreFileSystem>(e, files, changes));
    });
}
