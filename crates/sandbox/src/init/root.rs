//! Builds the root file system from the plan's parts, and moves into it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, Dir, FileType, FsWord, Mode, OFlags, ResolveFlags, StatVfsMountFlags, fstat, fstatvfs,
    mkdirat, open, openat, openat2, readlinkat, statfs, symlinkat, unlinkat,
};
use rustix::io::Errno;
use rustix::mount::{MountAttrFlags, MountPropagationFlags, UnmountFlags, mount_change, unmount};
use rustix::process::{fchdir, pivot_root};

use super::mounts::{self, DEVICE, READ_ONLY, WRITABLE};
use crate::diagnosis::{Failure, Need, Needing};
use crate::plan::{Layers, Part, Plan};

const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// Returns the mounts that commands may write to.
pub(super) fn build(plan: &Plan) -> Result<Vec<OwnedFd>, Failure> {
    let mut root = Root::new(&plan.stage).needing(Need::Privilege, "mount its root")?;
    // Read-only, because the host's root may write to /proc/sys without any capability.
    mounts::new("proc", &[], READ_ONLY | MountAttrFlags::MOUNT_ATTR_NOEXEC)
        .and_then(|proc| root.attach(&proc, Path::new("/proc")))
        .needing(Need::Proc, "mount a new /proc")?;
    root.add_devices(plan.limits.memory_mb).needing(Need::Resources, "set up /dev")?;
    for (path, part) in &plan.parts {
        root.add(path, part).needing(need_of(part), format_args!("mount {}", path.display()))?;
    }
    root.enter().needing(Need::Privilege, "move into its root")
}

fn need_of(part: &Part) -> Need {
    let is_on_overlay = |layers: &Layers| {
        statfs(&layers.upper).is_ok_and(|fs| fs.f_type == libc::OVERLAYFS_SUPER_MAGIC as FsWord)
    };
    match part {
        Part::Workspace(layers) if is_on_overlay(layers) => Need::UpperLayer,
        Part::Workspace(_) => Need::Overlay,
        _ => Need::Resources,
    }
}

struct Root {
    top: OwnedFd,
    /// File systems that hold only mount points, and become read-only at the end.
    scaffolds: Vec<OwnedFd>,
    writable: Vec<OwnedFd>,
}

impl Root {
    fn new(stage: &Path) -> io::Result<Self> {
        let top = empty_folder()?;
        mounts::attach(&top, &open(stage, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)?;
        // Else a shown folder that holds the stage would bring a copy of the root along.
        mount_change(stage, MountPropagationFlags::UNBINDABLE)?;
        Ok(Self { scaffolds: vec![top.try_clone()?], top, writable: Vec::new() })
    }

    fn add_devices(&mut self, memory_mb: u64) -> io::Result<()> {
        for name in DEVICES {
            let path = Path::new("/dev").join(name);
            self.attach(&mounts::of_host(&path, DEVICE)?, &path)?;
        }
        for (link, target) in DEVICE_LINKS {
            self.add(link.as_ref(), &Part::Link(target.into()))?;
        }
        let terminals = mounts::new("devpts", &["ptmxmode=666", "mode=620"], DEVICE)?;
        self.attach(&terminals, "/dev/pts".as_ref())?;
        let shared = mounts::new("tmpfs", &[&format!("size={}m", memory_mb.max(1))], WRITABLE)?;
        self.attach_writable(shared, "/dev/shm".as_ref())
    }

    fn add(&mut self, path: &Path, part: &Part) -> io::Result<()> {
        match part {
            Part::Shown => match mounts::of_host(path, READ_ONLY) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                mount => self.attach(&mount?, path),
            },
            Part::Bind { source, writable: true } => {
                self.attach_writable(mounts::of_host(source, WRITABLE)?, path)
            }
            Part::Bind { source, .. } => self.attach(&mounts::of_host(source, READ_ONLY)?, path),
            Part::Workspace(layers) => self.attach_writable(mounts::overlay(layers)?, path),
            Part::Cache(layers) => match mounts::overlay(layers) {
                Ok(overlay) => self.attach_writable(overlay, path),
                // A folder with mounts in it cannot be a layer, but is still worth reading.
                Err(_) => self.add(path, &Part::Shown),
            },
            Part::Blank => match self.find(path) {
                Ok(point) if is_folder(&point)? => self.cover(&point).map(drop),
                Ok(point) => mounts::attach(&mounts::of_host("/dev/null", DEVICE)?, &point),
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => Ok(()),
                Err(errno) => Err(errno.into()),
            },
            Part::Link(target) => {
                match self.make(path, |folder, name| symlinkat(target, folder, name)) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
                    made => made,
                }
            }
            Part::File(text) => {
                File::from(self.make(path, create_file)?).write_all(text.as_bytes())
            }
        }
    }

    fn attach_writable(&mut self, mount: OwnedFd, path: &Path) -> io::Result<()> {
        self.attach(&mount, path)?;
        self.writable.push(mount);
        Ok(())
    }

    fn attach(&mut self, mount: &OwnedFd, path: &Path) -> io::Result<()> {
        mounts::attach(mount, &self.find_or_make(path, is_folder(mount)?)?)
    }

    /// Opens a path as if the root were in place. An earlier command may have left links in the
    /// home or the workspace, and none of them must lead the init to the host's files.
    fn find(&self, path: &Path) -> rustix::io::Result<OwnedFd> {
        let within = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
        loop {
            match openat2(&self.top, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), within) {
                Err(Errno::AGAIN) => {}
                result => return result,
            }
        }
    }

    fn find_or_make(&mut self, path: &Path, as_folder: bool) -> io::Result<OwnedFd> {
        match self.find(path) {
            Err(Errno::NOENT) => {
                self.make(path, if as_folder { create_folder } else { create_file })
            }
            found => Ok(found?),
        }
    }

    /// Has `create` make `path` from its folder and its name, in place of a file or a link.
    fn make<T>(
        &mut self,
        path: &Path,
        create: impl Fn(&OwnedFd, &OsStr) -> rustix::io::Result<T>,
    ) -> io::Result<T> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let mut folder = self.find_or_make(parent, true)?;
        if fstatvfs(&folder)?.f_flag.contains(StatVfsMountFlags::RDONLY) {
            folder = self.rebuild(&folder)?;
        }
        match create(&folder, name) {
            Err(Errno::EXIST) => _ = unlinkat(&folder, name, AtFlags::empty()),
            made => return Ok(made?),
        }
        Ok(create(&folder, name)?)
    }

    /// Replaces a read-only folder with one that has the same entries and can take more.
    fn rebuild(&mut self, folder: &OwnedFd) -> io::Result<OwnedFd> {
        let listing = openat(folder, ".", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        let rebuilt = self.cover(folder)?;
        for entry in Dir::read_from(&listing)? {
            let name = PathBuf::from(OsStr::from_bytes(entry?.file_name().to_bytes()));
            if name.file_name().is_none() {
                continue;
            }
            if let Ok(target) = readlinkat(&listing, &name, Vec::new()) {
                symlinkat(target, &rebuilt, &name)?;
                continue;
            }
            let mount = mounts::copy(&listing, &name, MountAttrFlags::empty())?;
            let create = if is_folder(&mount)? { create_folder } else { create_file };
            mounts::attach(&mount, &create(&rebuilt, name.as_os_str())?)?;
        }
        Ok(rebuilt)
    }

    fn cover(&mut self, folder: &OwnedFd) -> io::Result<OwnedFd> {
        let cover = empty_folder()?;
        mounts::attach(&cover, folder)?;
        self.scaffolds.push(cover.try_clone()?);
        Ok(cover)
    }

    fn enter(self) -> io::Result<Vec<OwnedFd>> {
        self.scaffolds.iter().try_for_each(mounts::seal)?;
        fchdir(&self.top)?;
        // This stacks the old root on the new one, from where it is then taken off.
        pivot_root(".", ".")?;
        unmount(".", UnmountFlags::DETACH)?;
        Ok(self.writable)
    }
}

fn empty_folder() -> io::Result<OwnedFd> {
    mounts::new("tmpfs", &["mode=755"], WRITABLE)
}

fn create_folder(folder: &OwnedFd, name: &OsStr) -> rustix::io::Result<OwnedFd> {
    mkdirat(folder, name, Mode::from_raw_mode(0o755))?;
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    openat(folder, name, flags, Mode::empty())
}

fn create_file(folder: &OwnedFd, name: &OsStr) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    openat(folder, name, flags, Mode::from_raw_mode(0o644))
}

fn is_folder(fd: &OwnedFd) -> io::Result<bool> {
    Ok(FileType::from_raw_mode(fstat(fd)?.st_mode) == FileType::Directory)
}
