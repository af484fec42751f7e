// SPDX-License-Identifier: GPL-2.0
/*
 * QEMU has no INVLPGB, which flushes other CPUs' TLBs without waiting for them
 * to take an interrupt. With broadcast_flush.enable=1, no TLB flush waits for a
 * CPU that is in an NMI, where the races do their walks. That CPU flushes as
 * soon as it can take the interrupt. The build sends arch/x86/mm/tlb.c here.
 */

#include <linux/irq_work.h>
#include <linux/moduleparam.h>
#include <linux/smp.h>

#include <asm/tlbflush.h>

static bool enable;
module_param(enable, bool, 0444);

struct remote_flush {
	struct irq_work work;
	atomic_long_t asked;
	long done;
};

static void flush_everything(struct irq_work *work)
{
	struct remote_flush *flush = container_of(work, struct remote_flush, work);
	long asked = atomic_long_read(&flush->asked);

	__flush_tlb_all();
	WRITE_ONCE(flush->done, asked);
}

static DEFINE_PER_CPU(struct remote_flush, remote_flushes) = {
	.work = IRQ_WORK_INIT_HARD(flush_everything),
};

static void flush_remote(int cpu)
{
	struct remote_flush *flush = per_cpu_ptr(&remote_flushes, cpu);
	long ticket = atomic_long_inc_return(&flush->asked);

	irq_work_queue_on(&flush->work, cpu);
	while (READ_ONCE(flush->done) < ticket &&
	       !(READ_ONCE(per_cpu(__preempt_count, cpu)) & NMI_MASK))
		cpu_relax();
}

typeof(on_each_cpu_cond_mask) flush_on_each_cpu;

void flush_on_each_cpu(smp_cond_func_t cond, smp_call_func_t func, void *info, bool wait,
		       const struct cpumask *mask)
{
	int cpu;

	if (!enable)
		return on_each_cpu_cond_mask(cond, func, info, wait, mask);

	guard(preempt)();
	for_each_cpu_and(cpu, mask, cpu_online_mask) {
		if (cpu == smp_processor_id())
			on_each_cpu_cond_mask(cond, func, info, wait, cpumask_of(cpu));
		else
			flush_remote(cpu);
	}
}
